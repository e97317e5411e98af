import type { JSX } from "preact";
import type { FormField } from "../api/types.ts";
import { Badge, Button, formatCount, Notice, oneLine, visible } from "../ui/index.ts";
import { CodeModes, Control } from "./controls.tsx";
import { type Draft, isChanged, toDraft } from "./drafts.ts";

export const codeModeKey = "Tools.CodeMode.Mode";

/** Tools.Shell.MaxOutputLength becomes "Max output length". */
export function inWords(key: string): string {
  const words = (key.split(".").at(-1) ?? "").replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return words
    .replace(/ ms$/, " (ms)")
    .replace(/\bapi\b/, "API")
    .replace("end point", "endpoint");
}

function limits({ type, default: initial, min = 0, max }: FormField): string {
  if (type !== "integer") return "";
  const range = max === undefined ? `${min} or more` : `${min} to ${formatCount(max)}`;
  return ` Default ${formatCount(Number(initial))}; ${range}.`;
}

interface Props {
  field: FormField;
  draft: Draft | undefined;
  error?: string;
  onChange: (draft: Draft) => void;
}

export function Setting({ field, draft, error, onChange }: Props): JSX.Element {
  const isCodeMode = field.key === codeModeKey;
  const Input = isCodeMode ? CodeModes : Control;
  const changed = isChanged(field, draft);
  const shown = draft === null ? toDraft(field, field.default) : (draft ?? toDraft(field));
  const resettable = draft !== null && (changed || field.saved !== undefined);
  return (
    <div class={`setting ${isCodeMode || field.type === "rules" ? "wide" : ""}`}>
      <div>
        <div class="row setting-name">
          <label for={field.key} title={field.key}>
            {inWords(field.key)}
          </label>
          {changed && <Badge tone="accent">not saved</Badge>}
          {resettable && (
            <Button
              variant="quiet"
              small
              icon="reuse"
              aria-label={`Reset ${field.key} to its default`}
              onClick={() => onChange(null)}
            >
              Reset
            </Button>
          )}
        </div>
        <p class="field-hint" id={`${field.key}-about`}>
          {isCodeMode ? `How the built-in agent calls its tools. Default: ${field.default}` : field.doc}.{limits(field)}
          {error && <span class="sr-only">{error}</span>}
        </p>
      </div>
      <Input field={field} draft={shown} invalid={Boolean(error)} onChange={onChange} />
      {error && <p class="field-error setting-note">{visible(error.replace(field.key, inWords(field.key)))}</p>}
      {field.overriddenBy && (
        <Notice tone="warn">
          <code>{visible(field.overriddenBy)}</code> sets this to <code>{oneLine(JSON.stringify(field.value))}</code>,
          which holds over your own value.
        </Notice>
      )}
      {field.addedToBy && (
        <Notice>
          More come from <code>{visible(field.addedToBy.join(", "))}</code>.
        </Notice>
      )}
    </div>
  );
}
