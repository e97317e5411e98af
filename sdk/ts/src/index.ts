export {
  clientId,
  type GateResolver,
  type Mode,
  mode,
  type ResolvedGate,
  setGateResolver,
  withCallId,
  withGate,
} from "./context.ts";
export { RefusedError } from "./errors.ts";
export type { ReplayPolicy, SideEffectLevel } from "./level.ts";
export { type DebugToolDef, type DebugToolOptions, defineDebugTool } from "./tool.ts";
export type { ResultType } from "./values.ts";
