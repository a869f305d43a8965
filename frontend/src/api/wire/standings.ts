// Written by scripts/generate_types.py from wire/types/standings.py. Change that file, not this one.
import type { Column, Split } from "./common";
import type { Ranking, Standing, Sweep } from "./comparison";

/** The last value in one iteration of a search. */
export interface Stage {
  iteration: number;
  step: number;
  value: number;
}

export interface DrawnStanding extends Standing {
  why_unranked: string | null;
  ends_nonfinite: boolean;
  /** A few of the curve's values, for a sparkline. */
  shape: Column;
  /** Other metrics, where the best was. */
  also: Record<string, number>;
  /** By metric, the test scores where the best was. */
  tested: Record<string, number>;
  /** An earlier run that it equals in every point. */
  same_as: string | null;
  stages: Stage[];
}

/** `internal/sweeps`: of the runs that meet the conditions in `where`. */
export interface Sweeps {
  sweeps: Sweep[];
  /** Sentences, with names between backticks. */
  conclusion: string[];
}

export interface Standings extends Ranking, Sweeps {
  /** What the metric leaves out. */
  caution: string | null;
  varying: string[];
  set_aside: Record<string, string>;
  /** Best first. */
  rows: DrawnStanding[];
  also: Record<string, Split>;
}
