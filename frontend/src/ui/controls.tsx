import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { shortenerOf } from "../text/names";
import { Icon, type IconName } from "./Icon";
import { Name } from "./Name";

interface Control<T> {
  label: string;
  value: T;
  onChange(value: T): void;
}

type Options<T> = readonly (readonly [value: T, text: string])[];

/** The `value` and `onChange` of a control that edits a signal. */
export function bind<T>(state: { value: T }) {
  return {
    value: state.value,
    onChange(value: T) {
      state.value = value;
    },
  };
}

export function Segmented<T extends string>({ label, value, onChange, options }: Control<T> & { options: Options<T> }) {
  const name = useId();
  return (
    <fieldset class="field">
      <legend>{label}</legend>
      <div class="segmented">
        {options.map(([option, text]) => (
          <label key={option}>
            <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
            <span>{text}</span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

export function Select({
  label,
  value,
  onChange,
  options,
  bare,
}: Control<string> & { options: Options<string>; bare?: boolean }) {
  const id = useId();
  const short = shortenerOf(options.map(([, text]) => text));
  const whole = (text?: string) => (text && short(text) !== text ? text : undefined);
  return (
    <div class={bare ? "bare-field" : "field"}>
      <label for={id} class={bare ? "offscreen" : undefined}>
        {label}
      </label>
      <select
        id={id}
        value={value}
        title={whole(options.find(([option]) => option === value)?.[1])}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {options.map(([option, text]) => (
          <option key={option} value={option} title={whole(text)}>
            {short(text)}
          </option>
        ))}
      </select>
    </div>
  );
}

export function Checkbox({ label, value, onChange }: Control<boolean>) {
  return (
    <label class="checkbox">
      <input type="checkbox" checked={value} onChange={(event) => onChange(event.currentTarget.checked)} />
      <Name name={label} />
    </label>
  );
}

export function Search({ label, value, onChange }: Control<string>) {
  return (
    <div class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </div>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  pressed?: boolean;
  disabled?: boolean;
  onClick(): void;
}

export function IconButton({ icon, label, pressed, disabled, onClick }: IconButtonProps) {
  return (
    <button
      type="button"
      class="quiet"
      aria-label={label}
      title={label}
      aria-pressed={pressed}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

interface ButtonProps {
  /** `link` sits in a sentence; `quiet` in a toolbar. */
  look?: "link" | "quiet" | "outlined";
  label?: string;
  pressed?: boolean;
  onClick(): void;
  children: ComponentChildren;
}

export function Button({ look = "quiet", label, pressed, onClick, children }: ButtonProps) {
  return (
    <button type="button" class={look} aria-label={label} title={label} aria-pressed={pressed} onClick={onClick}>
      {children}
    </button>
  );
}
