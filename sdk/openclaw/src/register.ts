import { setGateResolver } from "../../ts/src/context.ts";
import { runForks } from "./forks.ts";
import { gateFor } from "./gates.ts";
import { isServeUrl } from "./home.ts";
import type { PluginApi, Service } from "./host.ts";
import { Serve } from "./serve.ts";
import { type State, sharedState } from "./state.ts";
import { Turns } from "./turns.ts";

// Turns take their hooks and tools from copies that were loaded for discovery.
const runtimeModes = ["full", "discovery", "tool-discovery"];

/** `activeTraceId` gives the trace id of the turn in which it is called. */
export function register(api: PluginApi, activeTraceId: () => string): void {
  if (!runtimeModes.includes(api.registrationMode) || isOneRun(api)) {
    return;
  }
  const state = sharedState();
  const serve = new Serve(api.pluginConfig?.url, api.logger, state);
  const turns = new Turns(serve, state);

  api.agent.events.registerAgentEventSubscription({
    id: "turns",
    streams: ["lifecycle"],
    handle: (event) => turns.onLifecycle(event),
  });
  api.on("model_call_started", (_event, context) => turns.onModelCall(context));
  setGateResolver(() => gateFor(state, activeTraceId()));
  if (api.registrationMode === "full") {
    api.registerService(forkService(api, serve, state));
  }
}

/** Under `retake record` or `replay`, the whole process is one run, and RETAKE_URL is its gate. */
function isOneRun(api: PluginApi): boolean {
  const url = process.env.RETAKE_URL;
  return !!url && url !== api.pluginConfig?.url && !isServeUrl(url);
}

function forkService(api: PluginApi, serve: Serve, state: State): Service {
  let polling: { stopper: AbortController; ended: Promise<void> } | undefined;
  return {
    id: "forks",
    start() {
      const stopper = new AbortController();
      polling = { stopper, ended: runForks(serve, api.runtime.subagent, state, stopper.signal) };
    },
    async stop() {
      polling?.stopper.abort();
      await polling?.ended;
    },
  };
}
