import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";

export const laptop = { width: 1366, height: 800 };

/** Starts a Chromium that can resolve no name. */
export function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.RETAKE_TEST_CHROMIUM ?? "/usr/bin/chromium",
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"],
  });
}

export interface Tab {
  page: Page;
  /** Every URL that was asked for, but data: and blob:. */
  requests: string[];
}

/** Opens a link in a fresh profile. An uncaught error, or a breach of the page's own policy, fails the test. */
export async function open(
  t: TestContext,
  browser: Browser,
  link: string,
  options?: BrowserContextOptions,
): Promise<Tab> {
  const context = await browser.newContext({ viewport: laptop, ...options });
  context.setDefaultTimeout(15_000);
  const requests: string[] = [];
  const faults: string[] = [];
  context.on("request", (request) => /^(data|blob):/.test(request.url()) || requests.push(request.url()));
  context.on("weberror", (fault) => faults.push(String(fault.error().stack)));
  context.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(link);
  return { page, requests };
}

export interface Site {
  origin: string;
  /** The paths that it was asked for. */
  visits: string[];
  close(): void;
}

/** Serves an empty page on another loopback origin. */
export async function startSite(): Promise<Site> {
  const visits: string[] = [];
  const server = createServer((request, response) => {
    visits.push(request.url ?? "");
    response.setHeader("Content-Type", "text/html").end("<!doctype html><title>Another site</title><body>");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, visits, close: () => server.close() };
}
