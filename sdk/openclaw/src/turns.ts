import { isForkSession } from "./forks.ts";
import type { HookContext, LifecycleEvent } from "./host.ts";
import type { Serve } from "./serve.ts";
import type { AgentRun, State, Turn } from "./state.ts";

/** Tells serve where turns begin and end. */
export class Turns {
  readonly #serve: Serve;
  readonly #state: State;

  constructor(serve: Serve, state: State) {
    this.#serve = serve;
    this.#state = state;
  }

  // Unlike the hook agent_end, these events come once however often the model
  // is tried, and need no access to the conversation.
  async onLifecycle({ runId, agentId, sessionKey = "", data }: LifecycleEvent): Promise<void> {
    const { runs } = this.#state;
    const run = runs.get(runId);
    if (data.phase === "start" && !run) {
      runs.set(runId, { agent: agentId ?? sessionKey.split(":")[1] ?? "main", sessionKey });
    } else if (data.phase === "end" || data.phase === "error") {
      runs.delete(runId);
      if (run?.turn) {
        await this.#leave(run.turn, run, outcomeOf(data));
      }
    }
  }

  /** Only a model call shows the trace id of a run. */
  async onModelCall({ runId, trace }: HookContext): Promise<void> {
    const run = this.#state.runs.get(runId ?? "");
    if (!run || !trace || run.turn?.key === trace.traceId) {
      return;
    }
    const abandoned = run.turn;
    run.turn = this.#state.turns.get(trace.traceId) ?? this.#begin(trace.traceId, run);
    run.turn.fork ||= isForkSession(run.sessionKey);
    this.#state.unplacedForks.delete(run.sessionKey);
    if (abandoned) {
      await this.#leave(abandoned, run, { error: "OpenClaw started the turn again, as another run" });
    }
  }

  #begin(key: string, opener: AgentRun): Turn {
    const begun = this.#serve.post("/turns/v1/begin", { key, agent: opener.agent, host: "openclaw" });
    const turn = { key, fork: false, begun, opener, outcome: {} };
    this.#state.turns.set(key, turn);
    return turn;
  }

  async #leave(turn: Turn, leaving: AgentRun, outcome: Turn["outcome"]): Promise<void> {
    if (leaving === turn.opener) {
      turn.outcome = outcome;
    }
    if ([...this.#state.runs.values()].some((run) => run.turn === turn)) {
      return;
    }
    this.#state.turns.delete(turn.key);
    await turn.begun;
    await this.#serve.post("/turns/v1/end", { key: turn.key, ...turn.outcome });
  }
}

function outcomeOf({ phase, error, aborted, stopReason }: LifecycleEvent["data"]): Turn["outcome"] {
  if (stopReason === "timeout") {
    return { error: error ?? "the turn timed out" };
  }
  if (aborted) {
    return { cancelled: true };
  }
  return phase === "error" || error ? { error: error ?? "the turn failed; see the gateway's log" } : {};
}
