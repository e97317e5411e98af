import type { ComponentChildren, JSX } from "preact";
import { Field } from "../ui/index.ts";

export type Options = [value: string, label: string][];

export function OptionList({ options }: { options: Options }): JSX.Element {
  return (
    <>
      {options.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </>
  );
}

interface SelectProps {
  label: string;
  hint?: ComponentChildren;
  options: Options;
  value: string | undefined;
  onChange: (value: string | undefined) => void;
}

/** The option with the empty value stands for undefined. */
export function Select({ label, hint, options, value, onChange }: SelectProps): JSX.Element {
  return (
    <Field label={label} hint={hint}>
      {(control) => (
        <select {...control} value={value ?? ""} onChange={(event) => onChange(event.currentTarget.value || undefined)}>
          <OptionList options={options} />
        </select>
      )}
    </Field>
  );
}

interface CheckboxProps {
  checked: boolean | undefined;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}

export function Checkbox({ checked, onChange, children }: CheckboxProps): JSX.Element {
  return (
    <label class="fork-checkbox">
      <input type="checkbox" checked={checked ?? false} onChange={(event) => onChange(event.currentTarget.checked)} />
      {children}
    </label>
  );
}
