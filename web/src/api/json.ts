declare global {
  interface JSON {
    rawJSON?(text: string): unknown;
    isRawJSON?(value: unknown): boolean;
  }
}

/** Like JSON.parse, but a number that a double would change stays as written, also through JSON.stringify. */
export function parseExact<T = unknown>(text: string): T {
  if (!/\d[\d.]{15}|\d[eE]\+?\d{3}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key: string, value: unknown, context?: { source?: string }) => {
    const written = context?.source;
    if (typeof value !== "number" || !written || String(value) === written) return value;
    return JSON.rawJSON?.(written) ?? value;
  });
}

export function formatJSON(value: unknown, indent = 2): string {
  return JSON.stringify(value, null, indent) ?? "";
}

/** Whether a parsed value is a JSON object. An exact number is none. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);
}
