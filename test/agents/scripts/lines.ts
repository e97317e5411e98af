// What the scripts have in common: their flags, and the work of their tools.
import { appendFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { defineDebugTool, withCallId } from "@retake/tool-sdk";
import { z } from "zod";

export const flags = parseArgs({
  options: { stream: { type: "boolean" }, wrapped: { type: "boolean" }, "previous-response-id": { type: "boolean" } },
}).values;

export const prompt = "Write the lines.";
export const lineSchema = z.object({ line: z.string(), file: z.string() });
type Line = z.infer<typeof lineSchema>;

function append({ line, file }: Line) {
  appendFileSync(file, `${line}\n`);
  return { written: line };
}

/** Returns a tool's function. It notes in seen.txt each call that reaches the program. */
export function appender(name: string) {
  const wrapped = flags.wrapped && defineDebugTool({ name, sideEffectLevel: "write", execute: append });
  return async (args: Line, callId: string | undefined) => {
    appendFileSync("seen.txt", `${args.line}\n`);
    return wrapped ? withCallId(callId, () => wrapped.execute(args)) : append(args);
  };
}
