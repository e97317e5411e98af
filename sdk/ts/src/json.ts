// JSON in which large integers stay exact. Node 20 has no JSON.rawJSON, so they
// pass through the built-in functions as marked strings.
import { randomUUID } from "node:crypto";

const mark = randomUUID();
const markedInteger = new RegExp(`"${mark}(-?\\d+)"`, "g");

/** Throws for a value that JSON would turn into nothing, or into an empty object. */
export function encode(value: unknown): string {
  const text: string | undefined = JSON.stringify(value, (_key, item: unknown) => {
    if (isOpaqueCollection(item)) {
      throw new TypeError(`${Object.prototype.toString.call(item)} has no JSON form`);
    }
    return typeof item === "bigint" ? mark + item : item;
  });
  if (text === undefined) {
    throw new TypeError(`a ${typeof value} has no JSON form`);
  }
  return text.replace(markedInteger, "$1");
}

function isOpaqueCollection(item: unknown): boolean {
  if (typeof item !== "object" || item === null || Array.isArray(item) || ArrayBuffer.isView(item)) {
    return false;
  }
  return Symbol.iterator in item || Symbol.asyncIterator in item;
}

/** An integer whose digits a number would change becomes a bigint. */
export function decode(text: string): unknown {
  if (!/\d{16}/.test(text)) {
    return JSON.parse(text);
  }
  let inString = false;
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') {
      inString = !inString;
    }
    return !inString && /^-?\d{16,}$/.test(token) && String(Number(token)) !== token ? `"${mark}${token}"` : token;
  });
  return JSON.parse(marked, (_key, item: unknown) =>
    typeof item === "string" && item.startsWith(mark) ? BigInt(item.slice(mark.length)) : item,
  );
}
