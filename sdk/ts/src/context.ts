import { shared } from "./shared.ts";

export type Mode = "record" | "replay" | "fork";

/** RETAKE_MODE, or undefined outside Retake. Use it to skip effects that are not tools, such as posting the answer. */
export function mode(): Mode | undefined {
  return (process.env.RETAKE_MODE || undefined) as Mode | undefined;
}

/** The value for the header X-Retake-Client on model requests, where Retake cannot see which process sent them. */
export function clientId(): string {
  return shared.clientId;
}

/**
 * Sends the calls that `fn` makes, and those inside them, to the gate at `url` and not to RETAKE_URL.
 * It is for a process that serves live turns and forks at once. An empty `url` changes nothing.
 */
export function withGate<T>(url: string | undefined, fn: () => T): T {
  return url ? shared.scopes.run({ ...shared.scopes.getStore(), gate: url }, fn) : fn();
}

/**
 * Names the model's id of the call that `fn` makes, so that Retake need not pair the two by name and arguments.
 * Calls inside that one do not inherit the id.
 */
export function withCallId<T>(id: string | undefined, fn: () => T): T {
  return shared.scopes.run({ ...shared.scopes.getStore(), callId: id }, fn);
}

export interface ResolvedGate {
  url: string;
  callId?: string;
}

/** Finds the gate of one call. `rest` holds what `execute` was given after `args`. */
export type GateResolver = (toolName: string, args: unknown, rest: readonly unknown[]) => ResolvedGate | undefined;

/**
 * Sets the function that is asked for the gate of each call outside `withGate`, before RETAKE_URL is used.
 * It is for a host that cannot wrap its plugins' calls. If it throws, the call is refused.
 * A process has one resolver, which undefined removes.
 */
export function setGateResolver(resolver: GateResolver | undefined): void {
  shared.resolver = resolver;
}
