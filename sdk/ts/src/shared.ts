import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import type { GateResolver } from "./context.ts";

/** What the surrounding code says about the next call. */
export interface Scope {
  /** A gate that was given per call, and so replaces RETAKE_URL. */
  gate?: string;
  callId?: string;
  /** The wrapped call that is executing. Its ticket means nothing to another gate. */
  parent?: { gate: string; ticket: string };
}

interface Shared {
  scopes: AsyncLocalStorage<Scope>;
  clientId: string;
  /** Settles when every announcement so far is answered or lost. */
  announced: Promise<void>;
  warned: boolean;
  resolver?: GateResolver;
}

// Plugins each bring their own copy of this package, of any version. So fields
// may be added to this state, but none may change its meaning.
const key = Symbol.for("@retake/tool-sdk/shared");
const holder = globalThis as { [key]?: Shared };
holder[key] ??= {
  scopes: new AsyncLocalStorage(),
  clientId: randomUUID(),
  announced: Promise.resolve(),
  warned: false,
};

export const shared: Shared = holder[key];
