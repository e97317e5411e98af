// The files in which `retake serve` says where it is.
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";

function inHome(name: string): string {
  return join(process.env.RETAKE_HOME || join(homedir(), ".retake"), name);
}

export async function publishedUrl(): Promise<string> {
  const file = inHome("serve.json");
  const text = await readFile(file, "utf8");
  try {
    return new URL((JSON.parse(text) as { url: string }).url).href;
  } catch {
    // The parser's own message could quote the token.
    throw new Error(`${file} holds no valid url`);
  }
}

/** Goes by the token, which is there even while serve is not. */
export function isServeUrl(url: string): boolean {
  try {
    return url.endsWith(`/t/${readFileSync(inHome("serve.token"), "utf8").trim()}`);
  } catch {
    return false;
  }
}
