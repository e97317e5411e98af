import type { ResolvedGate } from "../../ts/src/context.ts";
import type { State } from "./state.ts";

/** Chooses the gate of a wrapped call that is made under a trace id. Without one, the tool just runs. */
export function gateFor({ turns, unplacedForks, url, reach }: State, traceId: string): ResolvedGate | undefined {
  const turn = turns.get(traceId);
  // The SDK refuses a call whose gate is gone. That is right for a fork, and wrong for a live turn.
  const mustAsk = turn ? turn.fork : unplacedForks.size > 0;
  if (!mustAsk && (!turn || reach !== "up")) {
    return undefined;
  }
  if (!url) {
    throw new Error('this is the session of a fork, and "retake serve" is not running; start a new session');
  }
  return { url: turn ? `${url}/k/${turn.key}` : url };
}
