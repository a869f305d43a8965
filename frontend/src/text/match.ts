/** A filter as in TensorBoard: a regular expression in any letter case. Typed-out names match too, brackets and all. */
export function matcher(filter: string): (name: string) => boolean {
  const literal = filter.toLowerCase();
  const pattern = compile(filter, "i");
  return (name) => name.toLowerCase().includes(literal) || (pattern?.test(name) ?? false);
}

export function compile(pattern: string, flags = ""): RegExp | null {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return null;
  }
}

/** Orders `run_2` before `run_10`. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;
