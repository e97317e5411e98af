import { setTimeout as sleep } from "node:timers/promises";

import { messageOf } from "../../ts/src/errors.ts";
import type { Runner } from "./host.ts";
import type { Serve } from "./serve.ts";
import type { State } from "./state.ts";

interface Fork {
  fork: string;
  agent: string;
  message: string;
}

// serve holds a poll for 25 seconds.
const pollTimeoutMs = 35_000;
const waitTimeoutMs = 60_000;
const pauseMs = 500;

export function isForkSession(sessionKey: string): boolean {
  return /^agent:[^:]+:retake:/.test(sessionKey);
}

/** Starts a turn for each fork that serve hands out, until `stop` aborts. */
export async function runForks(serve: Serve, runner: Runner, state: State, stop: AbortSignal): Promise<void> {
  while (!stop.aborted) {
    const reply = await serve.post("/turns/v1/next", { host: "openclaw" }, { timeoutMs: pollTimeoutMs, stop });
    if (reply && isFork(reply)) {
      void runFork(reply, runner, state, stop).then((error) =>
        serve.post("/turns/v1/done", { fork: reply.fork, error }),
      );
    } else {
      await sleep(pauseMs, undefined, { signal: stop }).catch(() => undefined);
    }
  }
}

function isFork(reply: Partial<Record<keyof Fork, unknown>>): reply is Fork {
  return [reply.fork, reply.agent, reply.message].every((field) => typeof field === "string");
}

/** Resolves to the turn's error, if it has one. */
async function runFork({ fork, agent, message }: Fork, runner: Runner, state: State, stop: AbortSignal) {
  const sessionKey = `agent:${agent}:retake:${fork}`;
  state.unplacedForks.add(sessionKey);
  try {
    const { runId } = await runner.run({ sessionKey, message, deliver: false });
    return await errorAtEnd(runner, runId, stop);
  } catch (cause) {
    return `OpenClaw could not run a turn of the agent "${agent}": ${messageOf(cause)}`;
  } finally {
    state.unplacedForks.delete(sessionKey);
  }
}

async function errorAtEnd(runner: Runner, runId: string, stop: AbortSignal): Promise<string | undefined> {
  while (!stop.aborted) {
    const { status, error, endedAt } = await runner.waitForRun({ runId, timeoutMs: waitTimeoutMs });
    if (status === "ok") {
      return undefined;
    }
    // A timeout without an end is only that of the wait.
    if (status === "error" || (status === "timeout" && endedAt !== undefined)) {
      return error ?? `the turn ended with the status "${status}"; see the gateway's log`;
    }
    await sleep(pauseMs);
  }
  return "the gateway stopped the plugin during the turn; fork again once it is back";
}
