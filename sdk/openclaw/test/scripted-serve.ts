import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const token = "secret-token";

export async function until(holds: () => unknown): Promise<void> {
  for (const deadline = Date.now() + 20_000; !holds(); await sleep(10)) {
    if (Date.now() > deadline) {
      throw new Error(`waited in vain for ${holds}`);
    }
  }
}

/** Stands in for `retake serve`. It lets every call execute. */
export class ScriptedServe {
  url = "";
  /** Each message but the polls, with its path after the token. */
  readonly heard: [path: string, body: Record<string, unknown>][] = [];
  /** Paths that never get an answer. */
  readonly silent = new Set<string>();
  readonly polls = new Set<ServerResponse>();

  readonly #server = createServer(async (request, response) => {
    const path = String(request.url).replace(`/t/${token}`, "");
    const body = (await json(request)) as Record<string, unknown>;
    if (path === "/turns/v1/next" && body.host === "openclaw") {
      this.polls.add(response.on("close", () => this.polls.delete(response)));
      return;
    }
    this.heard.push([path, body]);
    if (!this.silent.has(path)) {
      response.end(path.endsWith("/gate/v1/begin") ? '{"action": "execute", "ticket": "t"}' : "{}");
    }
  });

  /** Takes a new port each time. */
  async start(home?: string): Promise<void> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/t/${token}`;
    if (home) {
      mkdirSync(home, { recursive: true });
      writeFileSync(join(home, "serve.token"), `${token}\n`);
      writeFileSync(join(home, "serve.json"), JSON.stringify({ url: this.url }));
    }
  }

  async stop(): Promise<void> {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    this.polls.clear();
    await closed;
  }

  /** Answers the next poll, with 204 if there is no fork. */
  async handOut(fork?: object): Promise<void> {
    await until(() => this.polls.size > 0);
    for (const poll of this.polls) {
      this.polls.delete(poll);
      poll.writeHead(fork ? 200 : 204).end(fork && JSON.stringify(fork));
    }
  }

  at(path: string): Record<string, unknown>[] {
    return this.heard.filter(([heardAt]) => heardAt === path).map(([, body]) => body);
  }
}
