import type { Source } from "./source.ts";

/** The data that an exported file holds, or undefined in the served page. */
export async function embeddedSource(): Promise<Source | undefined> {
  return undefined;
}
