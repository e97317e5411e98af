// Not fetch, which gives up after five minutes, may be patched, and may use a proxy.
import { Agent, type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { messageOf } from "./errors.ts";
import { decode } from "./json.ts";

// The global agent may lead to a proxy too. This one also keeps no idle
// connection, which the gate could close just as a call is sent.
const agent = new Agent();

interface PostOptions {
  signal?: AbortSignal;
  /** Lets the process end while the request is open. */
  background?: boolean;
}

/** Its errors never hold the URL, with the run's token, because programs show them to models and logs. */
export async function post(gate: string, route: string, body: string, options: PostOptions): Promise<unknown> {
  const address = `${gate.replace(/\/+$/, "")}/gate/v1/${route}`;
  if (!address.startsWith("http://") || !URL.canParse(address)) {
    throw new Error("the gate's URL is not valid; use the one that Retake gave");
  }
  let response: IncomingMessage;
  let answer: string;
  try {
    response = await send(address, body, options);
    answer = await text(response);
  } catch (error) {
    const nextStep = options.signal?.aborted ? "" : "; check that Retake is still running";
    throw new Error(`the gate did not answer (${messageOf(error)})${nextStep}`);
  }
  if (response.statusCode !== 200) {
    throw new Error(`the gate answered ${response.statusCode}: ${JSON.stringify(answer.trim().slice(0, 200))}`);
  }
  try {
    return decode(answer);
  } catch {
    throw new Error("the gate's answer is not JSON; check that the URL is the one that Retake gave");
  }
}

function send(address: string, body: string, { signal, background }: PostOptions): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const headers = { "Content-Type": "application/json" };
    const outgoing = request(address, { method: "POST", headers, agent, signal }, resolve).on("error", reject);
    if (background) {
      outgoing.on("socket", (socket) => socket.unref());
    }
    outgoing.end(body);
  });
}
