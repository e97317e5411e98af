import { messageOf } from "../../ts/src/errors.ts";
import { publishedUrl } from "./home.ts";
import type { Logger } from "./host.ts";
import { postJson } from "./http.ts";
import type { State } from "./state.ts";

const defaultTimeoutMs = 5000;

/** The client of `retake serve`, which may start late, restart or move. */
export class Serve {
  readonly #configuredUrl: string | undefined;
  readonly #logger: Logger;
  readonly #state: State;

  constructor(configuredUrl: string | undefined, logger: Logger, state: State) {
    this.#configuredUrl = configuredUrl;
    this.#logger = logger;
    this.#state = state;
  }

  /** Never rejects: a failure gives undefined, and one warning for each outage. */
  async post(
    path: string,
    message: object,
    { timeoutMs = defaultTimeoutMs, stop }: { timeoutMs?: number; stop?: AbortSignal } = {},
  ): Promise<object | undefined> {
    try {
      const url = (this.#configuredUrl ?? (await publishedUrl())).replace(/\/+$/, "");
      const reply = await postJson(url + path, message, timeoutMs, stop);
      this.#state.url = url;
      this.#state.reach = "up";
      return reply;
    } catch (cause) {
      if (!stop?.aborted) {
        this.#lost(cause);
      }
      return undefined;
    }
  }

  #lost(cause: unknown): void {
    if (this.#state.reach !== "down") {
      this.#logger.warn(
        `retake: cannot reach "retake serve": ${messageOf(cause)}. Nothing is recorded until it answers. ` +
          "Start it, or check the plugin's url and RETAKE_HOME.",
      );
    }
    this.#state.reach = "down";
  }
}
