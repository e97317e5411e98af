import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";

interface Control {
  id: string;
  class: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

interface Props {
  label: ComponentChildren;
  hint?: ComponentChildren;
  error?: string;
  children: (control: Control) => ComponentChildren;
}

/** A labelled control: <Field label="Model">{(control) => <input {...control} />}</Field> */
export function Field({ label, hint, error, children }: Props): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, class: "input", "aria-describedby": `${id}-hint`, "aria-invalid": Boolean(error) })}
      {(error || hint) && (
        <p id={`${id}-hint`} class={error ? "field-error" : "field-hint"}>
          {error || hint}
        </p>
      )}
    </div>
  );
}
