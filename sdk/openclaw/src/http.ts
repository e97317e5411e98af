import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

/**
 * The URL holds a token. So this takes an agent of its own, not fetch, which
 * OpenClaw may send through an HTTP proxy, and it follows no redirect.
 */
export async function postJson(url: string, message: object, timeoutMs: number, stop?: AbortSignal): Promise<object> {
  const transport = url.startsWith("https:") ? https : http;
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    const request = transport.request(url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      agent: new transport.Agent(),
      timeout: timeoutMs,
      signal: stop,
    });
    request.on("timeout", () => request.destroy(new Error(`no answer in ${timeoutMs / 1000} s`)));
    request.on("response", resolve).on("error", reject).end(JSON.stringify(message));
  });
  const body = await text(response);
  if (response.statusCode === 204) {
    return {};
  }
  if (response.statusCode !== 200) {
    throw new Error(`it answered with HTTP ${response.statusCode}`);
  }
  return Object(JSON.parse(body)) as object;
}
