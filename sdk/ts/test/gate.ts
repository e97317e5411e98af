import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { decode, encode } from "../src/json.ts";
import { shared } from "../src/shared.ts";

export const token = "secret-token";

export interface Received {
  route: string;
  request: Record<string, unknown>;
}

type Respond = (received: Received, response: ServerResponse) => unknown;

const executeAll: Respond = ({ route }) => (route === "begin" ? { action: "execute", ticket: "t1" } : {});

/** Starts a gate on loopback. It sends what `respond` returns, unless that is undefined. */
export async function startGate(t: TestContext, respond = executeAll) {
  const received: Received[] = [];
  const server = createServer(async (incoming, response) => {
    const route = `${incoming.method} ${incoming.url}`.replace(`POST /${token}/gate/v1/`, "");
    const next = { route, request: decode(await text(incoming)) as Received["request"] };
    received.push(next);
    const answer = respond(next, response);
    if (answer !== undefined) {
      response.end(encode(answer));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  const sent = (route: string) => received.filter((each) => each.route === route).map((each) => each.request);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}`, received, sent };
}

/** Makes the SDK behave as in a process that has just started with these variables. */
export function freshProcess(mode = "", url = ""): void {
  Object.assign(process.env, { RETAKE_MODE: mode, RETAKE_URL: url });
  Object.assign(shared, { warned: false, resolver: undefined });
}
