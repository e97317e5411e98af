import type { FormField } from "../api/types.ts";

/** A rule for commands, with its words as they are typed. */
export interface RuleDraft {
  words: string;
  decision: string;
}

/** What a control holds. null stands for a reset. */
export type Draft = string | boolean | RuleDraft[] | null;

interface Rule {
  Prefix: string[];
  Decision: string;
}

const quoted = (word: string): string => (/^[^\s"]+$/.test(word) ? word : JSON.stringify(word));

function unquoted(word: string): string {
  try {
    return word.startsWith('"') ? JSON.parse(word) : word;
  } catch {
    return word;
  }
}

/** A value as its control shows it. A switch or a choice that a variable sets shows what holds. */
export function toDraft(field: FormField, value: unknown = field.saved ?? field.default): NonNullable<Draft> {
  switch (field.type) {
    case "boolean":
      return /^\s*true\s*$/i.test(String(String(value).includes("$") ? field.value : value));
    case "strings":
      return (value as string[]).join("\n");
    case "rules":
      return (value as Rule[]).map(({ Prefix, Decision }) => ({
        words: Prefix.map(quoted).join(" "),
        decision: Decision,
      }));
    default:
      return String(field.choices?.includes(String(value)) === false ? field.value : value);
  }
}

/** The JSON to save. The server checks it, so a mistyped number goes as text. */
export function toValue(field: FormField, draft: Draft): unknown {
  if (Array.isArray(draft)) {
    const words = (text: string): string[] => (text.match(/"(?:[^"\\]|\\.)*"|\S+/g) ?? []).map(unquoted);
    const rules = draft
      .map((rule): Rule => ({ Prefix: words(rule.words), Decision: rule.decision }))
      .filter(({ Prefix }) => Prefix.length > 0);
    return rules.length > 0 ? rules : null;
  }
  if (typeof draft !== "string") return draft;
  const text = draft.trim();
  if (text === "") return null;
  if (field.type === "strings") return text.split(/\s*\n\s*/);
  return field.type === "integer" && /^\d{1,15}$/.test(text) ? Number(text) : text;
}

export function isChanged(field: FormField, draft: Draft | undefined): draft is Draft {
  if (draft === undefined) return false;
  const value = toValue(field, draft);
  if (value === null) return field.saved !== undefined;
  return JSON.stringify(value) !== JSON.stringify(toValue(field, toDraft(field)));
}
