// What a function's values look like at the gate, and whether the gate's values fit the function.
import { isDeepStrictEqual } from "node:util";
import { encode } from "./json.ts";

export const resultTypes = ["string", "integer", "number", "boolean", "array", "object"] as const;

/** The JSON type of a tool's result. */
export type ResultType = (typeof resultTypes)[number];

const undefinedOutput = { $undefined: true };
const defaultMock = { mocked: true };

function typeOf(value: unknown): string {
  if (typeof value === "bigint" || Number.isInteger(value)) {
    return "integer";
  }
  if (value === null) {
    return "null";
  }
  return Array.isArray(value) ? "array" : typeof value;
}

export function encodeResult(result: unknown): string {
  return encode(result === undefined ? undefinedOutput : result);
}

/** Turns the gate's output into the function's result, or throws if it does not fit. */
export function fitResult(output: unknown, type: ResultType | undefined): unknown {
  if (isDeepStrictEqual(output, undefinedOutput)) {
    return undefined;
  }
  const actual = typeOf(output);
  if (type === undefined || output === null) {
    return output;
  }
  if (type === "string") {
    return actual === "string" ? output : encode(output);
  }
  if (isDeepStrictEqual(output, defaultMock)) {
    return { integer: 0, number: 0, boolean: false, array: [], object: {} }[type];
  }
  if (actual !== type && !(actual === "integer" && type === "number")) {
    throw new TypeError(`the supplied result is of type ${actual}, not ${type}`);
  }
  return output;
}

/** Returns the arguments to run with. Types are erased, so the caller's own arguments stand in for them. */
export function fitArgs(edited: unknown, original: unknown): unknown {
  if (edited === undefined || edited === null) {
    return original;
  }
  const [actual, wanted] = [typeOf(edited), typeOf(original)];
  if (actual !== wanted && (wanted === "object" || wanted === "array")) {
    throw new TypeError(`the new arguments are of type ${actual}, not ${wanted}`);
  }
  return edited;
}
