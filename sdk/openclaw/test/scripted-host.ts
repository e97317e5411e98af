import { AsyncLocalStorage } from "node:async_hooks";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";

import { setGateResolver } from "../../ts/src/index.ts";
import type { HookContext, LifecycleEvent, PluginApi, Runner, Service } from "../src/host.ts";
import { register } from "../src/register.ts";
import { stateKey } from "../src/state.ts";
import { ScriptedServe } from "./scripted-serve.ts";

/** Stands in for OpenClaw. Like it, it gives events to one copy of the plugin and hooks to another. */
export class ScriptedHost {
  readonly warnings: string[] = [];
  readonly traces = new AsyncLocalStorage<string>();
  readonly runner: Runner = {
    run: async () => ({ runId: "fork-run" }),
    waitForRun: async () => ({ status: "ok" }),
  };
  service?: Service;
  #onEvent?: (event: LifecycleEvent) => Promise<void>;
  #onModelCall?: (event: unknown, context: HookContext) => Promise<void>;

  load(pluginConfig?: PluginApi["pluginConfig"]): void {
    for (const registrationMode of ["full", "discovery"]) {
      const api: PluginApi = {
        registrationMode,
        pluginConfig,
        logger: { warn: (message) => this.warnings.push(message) },
        runtime: { subagent: this.runner },
        agent: {
          events: {
            registerAgentEventSubscription: ({ handle }) => {
              this.#onEvent ??= handle;
            },
          },
        },
        on: (_hook, handler) => {
          this.#onModelCall = handler;
        },
        registerService: (service) => {
          this.service = service;
        },
      };
      register(api, () => this.traces.getStore() ?? "no-turn");
    }
    this.service?.start();
  }

  /** Starts a run, which makes two model calls. */
  async begin(runId: string, traceId: string, sessionKey = "agent:ops:main"): Promise<void> {
    await this.#onEvent?.({ runId, sessionKey, agentId: sessionKey.split(":")[1], data: { phase: "start" } });
    await this.callModel(runId, traceId);
    await this.callModel(runId, traceId);
  }

  async callModel(runId: string, traceId: string): Promise<void> {
    await this.#onModelCall?.({}, { runId, trace: { traceId } });
  }

  async emit(runId: string, data: LifecycleEvent["data"]): Promise<void> {
    await this.#onEvent?.({ runId, data });
  }
}

/** Returns a host with no plugin loaded and a serve that is not started, as in a fresh process. */
export function setUp(t: TestContext) {
  const home = mkdtempSync(join(tmpdir(), "retake-plugin-"));
  const [host, serve] = [new ScriptedHost(), new ScriptedServe()];
  process.env.RETAKE_HOME = home;
  delete process.env.RETAKE_URL;
  Reflect.deleteProperty(globalThis, stateKey);
  setGateResolver(undefined);
  t.after(async () => {
    await host.service?.stop();
    await serve.stop();
    rmSync(home, { recursive: true });
  });
  return { host, serve, home };
}

export async function running(t: TestContext) {
  const world = setUp(t);
  await world.serve.start(world.home);
  world.host.load();
  return world;
}
