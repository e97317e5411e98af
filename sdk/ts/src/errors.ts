import { types } from "node:util";

const refusalMark = Symbol.for("@retake/tool-sdk/refused");

/** Retake did not let a call run. This is not the tool's own error: end the turn, and do not retry. */
export class RefusedError extends Error {
  override name = "RefusedError";
  readonly tool: string;

  constructor(tool: string, reason: string) {
    super(`retake refused the call of ${tool}: ${reason}`);
    this.tool = tool;
    Object.defineProperty(this, refusalMark, { value: true });
  }

  /** Also recognises a refusal from another copy of this package. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return isError(value) && refusalMark in value;
  }
}

export function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

export function messageOf(thrown: unknown): string {
  return isError(thrown) ? thrown.message : String(thrown);
}

// Frameworks show the model an error's name, so a replay must bring it back too.
const leadingName = /^([A-Z]\w*): /;

export function errorToText({ name, message }: Error): string {
  const named = `${name}: ${message}`;
  return leadingName.test(name === "Error" ? message : named) ? named : message;
}

export function errorFromText(text: string): Error {
  const [prefix = "", name] = leadingName.exec(text) ?? [];
  const error = new Error(text.slice(prefix.length));
  return name ? Object.defineProperty(error, "name", { value: name, writable: true, configurable: true }) : error;
}
