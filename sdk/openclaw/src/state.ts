/** What serve makes one run of: all that OpenClaw does under one trace id. */
export interface Turn {
  key: string;
  fork: boolean;
  /** Settles once serve has been told of the turn, or could not be. */
  begun: Promise<unknown>;
  /** The run that began the turn, and gives it its outcome. */
  opener: AgentRun;
  outcome: { error?: string; cancelled?: true };
}

/** One run of an agent's loop. A subagent's can share the turn of its parent. */
export interface AgentRun {
  agent: string;
  sessionKey: string;
  turn?: Turn;
}

export interface State {
  runs: Map<string, AgentRun>;
  turns: Map<string, Turn>;
  /** The sessions of forks that are under way, and whose trace id is not known yet. */
  unplacedForks: Set<string>;
  /** The URL at which serve last answered. */
  url?: string;
  reach: "unknown" | "up" | "down";
}

export const stateKey = Symbol.for("retake.openclaw.state.v1");

/**
 * OpenClaw loads several copies of a plugin into one process, and gives the hooks
 * of a turn to one copy and its events to another.
 */
export function sharedState(): State {
  const holder = globalThis as { [stateKey]?: State };
  holder[stateKey] ??= { runs: new Map(), turns: new Map(), unplacedForks: new Set(), reach: "unknown" };
  return holder[stateKey];
}
