import type { JSX } from "preact";
import type { FormField } from "../api/types.ts";
import { Button } from "../ui/index.ts";
import type { Draft, RuleDraft } from "./drafts.ts";

export interface ControlProps {
  field: FormField;
  draft: NonNullable<Draft>;
  invalid: boolean;
  onChange: (draft: Draft) => void;
}

export function Control(props: ControlProps): JSX.Element {
  const { field, draft, invalid, onChange } = props;
  const common = { id: field.key, "aria-describedby": `${field.key}-about`, "aria-invalid": invalid };
  if (Array.isArray(draft)) return <Rules {...props} rules={draft} />;
  if (typeof draft === "boolean") {
    return (
      <input
        {...common}
        class="settings-switch"
        type="checkbox"
        role="switch"
        aria-checked={draft}
        checked={draft}
        onChange={() => onChange(!draft)}
      />
    );
  }
  const typed = {
    ...common,
    value: draft,
    onInput: (event: Event) => onChange((event.currentTarget as HTMLInputElement).value),
  };
  if (field.choices) {
    return (
      <select {...typed} class="input">
        <Options choices={field.choices} />
      </select>
    );
  }
  if (field.type === "strings") {
    const rows = Math.min(Math.max(draft.split("\n").length, 2), 10);
    return <textarea {...typed} class="input mono" rows={rows} placeholder="One on each line" spellcheck={false} />;
  }
  const shared = { ...typed, placeholder: String(field.default) || "Not set", spellcheck: false };
  if (field.secret && !draft.startsWith("$")) {
    // The stars are not the secret, so they cannot be edited. Only Reset removes it.
    const hidden = field.saved === "***" && draft === field.saved;
    return (
      <input
        {...shared}
        class="input"
        type="password"
        autocomplete="new-password"
        value={hidden ? "" : draft}
        placeholder={hidden ? "Hidden. Type to replace it" : shared.placeholder}
        onInput={({ currentTarget }) => onChange(currentTarget.value || (field.saved === "***" ? field.saved : ""))}
      />
    );
  }
  return <input {...shared} class={`input ${field.type === "integer" ? "number" : ""}`} autocomplete="off" />;
}

function Options({ choices }: { choices: string[] }): JSX.Element {
  return (
    <>
      {choices.map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </>
  );
}

function Rules({ field, rules, invalid, onChange }: ControlProps & { rules: RuleDraft[] }): JSX.Element {
  return (
    <div class="settings-rules">
      {rules.map((rule, at) => (
        <div key={at} class="row">
          <input
            class="input mono grow"
            aria-label={`First words of rule ${at + 1}`}
            aria-invalid={invalid}
            placeholder="The first words of a command"
            spellcheck={false}
            value={rule.words}
            onInput={({ currentTarget }) => onChange(rules.with(at, { ...rule, words: currentTarget.value }))}
          />
          <select
            class="input"
            aria-label={`Decision of rule ${at + 1}`}
            value={rule.decision}
            onInput={({ currentTarget }) => onChange(rules.with(at, { ...rule, decision: currentTarget.value }))}
          >
            <Options choices={[...new Set([...(field.choices ?? []), rule.decision])]} />
          </select>
          <Button
            variant="quiet"
            icon="close"
            title={`Remove rule ${at + 1}`}
            onClick={() => onChange(rules.toSpliced(at, 1))}
          />
        </div>
      ))}
      <Button icon="plus" onClick={() => onChange([...rules, { words: "", decision: "prompt" }])}>
        Add a rule
      </Button>
    </div>
  );
}

const modes = [
  ["only", "Only scripts", "The model gets one tool, CodeMode, and calls all others from JavaScript that it writes."],
  ["on", "Scripts and tools", "The model gets CodeMode beside the other tools, and picks a way for each step."],
  ["off", "No scripts", "The model calls each tool directly. Choose this if it writes poor JavaScript."],
] as const;

export function CodeModes({ field, draft, onChange }: ControlProps): JSX.Element {
  return (
    <div class="settings-modes" role="radiogroup" aria-label="Code mode">
      {modes.map(([mode, title, text]) => (
        <label key={mode} class="settings-mode">
          <input type="radio" name={field.key} value={mode} checked={draft === mode} onChange={() => onChange(mode)} />
          <strong>{title}</strong>
          <code class="muted">{mode}</code>
          <span class="muted">{text}</span>
        </label>
      ))}
    </div>
  );
}
