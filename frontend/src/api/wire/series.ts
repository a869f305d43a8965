// Written by scripts/generate_types.py from wire/types/series.py. Change that file, not this one.
import type { Boundaries, Kind, Split } from "./common";

export interface Epoch {
  epoch: number;
  mean: number | null;
  min: number | null;
  max: number | null;
  count: number;
  nonfinite: number;
  first_step: number;
  last_step: number;
  partial: boolean;
}

export interface Series {
  run: string;
  tag: string;
  metric: string;
  split: Split;
  kind: Kind;
  boundaries: Boundaries;
  runs: string[];
  weighted: boolean;
  evidence: string;
  /** Says so where the means are approximate, or are of a sample of the batches. */
  caveat: string | null;
  /** The value of a final result, which is of no epoch. */
  final: number | null;
  epochs: Epoch[];
}
