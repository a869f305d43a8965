// Written by scripts/generate_types.py from wire/types/curves.py. Change that file, not this one.
import type { Basis, Boundaries, Column, Goal, Split } from "./common";

export type Axis = "epoch" | "step" | "time";

/** A point in the training, on each axis. */
export interface Moment {
  /** In epochs: 2.5 is the middle of epoch 2. */
  x: number | null;
  step: number;
  seconds: number | null;
}

export interface Spike extends Moment {
  logged_step: number;
  value: number;
}

export interface Curve {
  experiment: string;
  split: Split;
  /** `main` is the curve itself, pooled over ranks. The others are shown on demand, under `label`. */
  role: "main" | "rank" | "replaced";
  label: string | null;
  tags: string[];
  /** What each row is. */
  basis: Basis;
  /** Of a window, in steps. Groups are averaged by these also where the rows are evaluations. */
  width: number;
  boundaries: Boundaries;
  /** Where the boundaries came from, or why they are unknown. */
  evidence: string;
  /** Whether setting the steps per epoch makes sense for it. */
  may_have_epochs: boolean;
  /** What the run's own logs call epoch 0. */
  first_epoch: number;
  caveat: string | null;
  /** The rows in the range that was asked for. If there are fewer here, they were thinned by min and max. */
  total: number;
  /** This and the columns after it have a row each. One that would say nothing is None. */
  step: number[];
  /** The framework's own figure for the row, or else the batches' mean. */
  value: Column;
  epoch: number[] | null;
  /** The place on the epoch axis, where that is not the epoch itself. */
  x: number[] | null;
  seconds: Column | null;
  /** Of the rising scalars that were asked for, those that the run has, at the end of each row. */
  counters: Record<string, Column>;
  /** Only for a thinned curve, whose missing rows count too. */
  smoothed: Column | null;
  /** The batches' mean, where it differs from `value`. */
  batch_mean: Column | null;
  min: Column | null;
  max: Column | null;
  count: number[] | null;
  nonfinite: number[] | null;
  /** The rows that are unfinished. */
  partial: number[];
  spikes: Spike[];
  /** The id to ask `internal/batches` for; None where the rows are the points. */
  batches: string | null;
}

export interface Finding {
  split: Split;
  basis: Basis;
  epoch: number | null;
  step: number;
  value: number | null;
}

export interface Findings {
  best: Finding | null;
  /** The evaluation from which validation got worse while training still improved. */
  overfit_from: Finding | null;
}

export interface Final {
  tag: string;
  split: Split;
  value: number | null;
}

export interface RunCurves {
  experiment: string;
  /** Changes whenever the rest does. */
  stamp: number;
  curves: Curve[];
  finals: Final[];
  findings: Record<Goal, Findings>;
  first_nonfinite: Finding | null;
}

/** Of the runs that were asked for, those that the page does not have already. */
export interface Curves {
  runs: RunCurves[];
}

export interface Companion {
  id: string;
  metric: string;
}

/** One series' points with `from <= x <= to`. More than `limit` are thinned by min and max. */
export interface Batches {
  id: string;
  experiment: string;
  metric: string;
  split: Split;
  tag: string;
  /** `recovered`: single batches, worked out from a running mean that was logged at every batch. */
  holds: "raw" | "running_mean" | "recovered";
  axis: "epoch" | "step";
  /** The points in the range, before thinning. */
  total: number;
  /** The epoch plus the share of it that is done, or the training's step. */
  x: number[];
  step: number[];
  value: Column;
  /** The training's other series of batches, to draw under this one. */
  companions: Companion[];
}
