import { shortName } from "../text/names";

/** It wraps, after a slash if it can, and is never cut. Where it is shortened, the whole shows on hover, and when its control has the focus. */
export function Name({ name, short = shortName }: { name: string; short?: (name: string) => string }) {
  const text = short(name);
  const whole = text === name ? undefined : name;
  return (
    <span class="name" title={whole} data-whole={whole}>
      {text.split(/(?<=[/,])/).flatMap((part, index) => (index ? [<wbr key={index} />, part] : part))}
    </span>
  );
}
