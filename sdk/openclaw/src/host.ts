// The part of OpenClaw's plugin API that is used here. Its own declarations
// would make the whole of OpenClaw a build dependency.

export interface Logger {
  warn(message: string): void;
}

export interface HookContext {
  runId?: string;
  trace?: { traceId: string };
}

export interface LifecycleEvent {
  runId: string;
  agentId?: string;
  sessionKey?: string;
  data: { phase?: string; error?: string; aborted?: boolean; stopReason?: string };
}

export interface RunOutcome {
  status: "ok" | "error" | "timeout" | "pending";
  error?: string;
  endedAt?: number;
}

export interface Runner {
  run(turn: { sessionKey: string; message: string; deliver: boolean }): Promise<{ runId: string }>;
  waitForRun(wait: { runId: string; timeoutMs: number }): Promise<RunOutcome>;
}

export interface Service {
  id: string;
  start(): void;
  stop(): Promise<void>;
}

export interface PluginApi {
  registrationMode: string;
  pluginConfig?: { url?: string };
  logger: Logger;
  runtime: { subagent: Runner };
  agent: {
    events: {
      registerAgentEventSubscription(subscription: {
        id: string;
        streams: string[];
        handle(event: LifecycleEvent): Promise<void>;
      }): void;
    };
  };
  on(hook: "model_call_started", handler: (event: unknown, context: HookContext) => Promise<void>): void;
  registerService(service: Service): void;
}
