/** Against the first column. `unknown` is for a side whose logs say nothing on the matter. */
export type Change = "same" | "added" | "removed" | "changed" | "unknown";

export interface DiffCell {
  /** Null where that side has no such thing. */
  text: string | null;
  /** Shown, but not compared: frameworks number their layers differently from run to run. */
  name?: string;
  change: Change;
}

export interface DiffRow {
  label: string;
  /** A member, as opposed to a layer in it. */
  heading?: boolean;
  cells: DiffCell[];
}

export interface DiffSection {
  title: string;
  rows: DiffRow[];
  /** Said when there are no rows. */
  otherwise: string;
  /** What was compared, and what could not be. */
  scope?: string;
}

export interface Side {
  text: string;
  /** What is compared, where that is not the text. */
  key?: string;
  name?: string;
}

/** `logged` says, for each side, whether its logs hold this kind of thing at all. */
export function compareSides(sides: (Side | undefined)[], logged: boolean[]): DiffCell[] {
  const keyOf = (side?: Side) => side?.key ?? side?.text;
  const baseline = sides[logged.indexOf(true)];
  return sides.map((side, index) => {
    if (!logged[index]) return { text: null, change: "unknown" };
    const change = keyOf(side) === keyOf(baseline) ? "same" : !side ? "removed" : !baseline ? "added" : "changed";
    return { text: null, ...side, change };
  });
}

export const differs = ({ cells }: DiffRow) => cells.some(({ change }) => change !== "same" && change !== "unknown");
