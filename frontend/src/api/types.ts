// The JSON of the routes under `internal/`. Only the tab and the report read it, so it may change freely.
// A number that the logs do not hold, or that is not finite, is null.
import type { Boundaries, Column, Goal, Kind, Problem, Setting, Split } from "./wire/common";
import type { PredictionsBrief, ReportedMembers } from "./wire/members";
import type { EnsembleBrief, EnsembleDetail } from "./wire/models";
import type { Phase } from "./wire/phases";

export type * from "./wire/common";
export type * from "./wire/models";

/** `internal/status`: cheap enough to poll. With `?refresh=1` it also wakes the reader. */
export interface Status {
  /** Changes whenever any answer may have. */
  version: number;
  /** Set during the first load; the other routes then answer for the runs read so far. */
  loading: { done_bytes: number; total_bytes: number } | null;
}

/** `internal/overview` */
export interface Overview extends Status {
  logdir: string;
  problems: Problem[];
  experiments: Experiment[];
  /** Most telling first: the loss leads. `goal` is null where neither direction is better (a learning rate). */
  metrics: { name: string; goal: Goal | null }[];
  ensembles: EnsembleBrief[];
  predictions: PredictionsBrief[];
  /** Runs that logged an optimizer and no scalars. */
  without_curves: Pick<Experiment, "name" | "phases">[];
}

export interface Experiment {
  name: string;
  runs: string[];
  /** For an AdaNet candidate or subnetwork: the search that it is part of. Parts stay out of the leaderboard. */
  parent: string | null;
  /** The name with its seed or fold replaced by `*`; the name itself if it has none. */
  group: string;
  metrics: string[];
  /** How many epochs were begun; null where boundaries are unknown. */
  epochs: number | null;
  seconds: number | null;
  hparams: Record<string, Setting>;
  /** Test metrics that were logged once. */
  finals: Record<string, number | null>;
  /** Names of its ranks; empty for a single process. */
  ranks: string[];
  /** `x` is in epochs (2.5 is the middle of epoch 2), or null where boundaries are unknown. */
  restarts: { step: number; x: number | null; replaced: number }[];
  /** Where each AdaNet iteration begins. */
  iterations: { iteration: number; step: number; x: number | null }[];
  phases: Phase[];
}

/** `internal/curves?metric=NAME`: that metric in every experiment. */
export interface Curves {
  metric: string;
  curves: Curve[];
  /** By experiment, for either goal. */
  findings: Record<string, Record<Goal, Findings>>;
}

export interface Curve {
  experiment: string;
  split: Split;
  /** `main` is the curve itself (pooled over ranks); the others are shown on demand, under `label`. */
  role: "main" | "rank" | "replaced";
  label: string | null;
  tags: string[];
  kind: Kind;
  boundaries: Boundaries;
  /** A sentence that says where the boundaries came from, or why they are unknown. */
  evidence: string;
  /** Columns of equal length, one row for each epoch that has points; empty where boundaries are unknown. */
  epoch: number[];
  /** The framework's own figure for the epoch, or else the batches' mean. */
  value: Column;
  /** The batches' mean, only where it differs from `value`. */
  batch_mean: Column;
  min: Column;
  max: Column;
  count: number[];
  nonfinite: number[];
  partial: boolean[];
  /** The training step, and the time since the experiment began, at the end of the epoch. */
  step: Column;
  seconds: Column;
  spikes: { epoch: number | null; x: number; step: number; value: number }[];
  /** The id to ask `batches` for; null where there is only one point an epoch. */
  batches: string | null;
  /** Where boundaries are unknown: the points by step, thinned by min and max. */
  by_step: { step: number[]; value: Column; seconds: Column } | null;
}

export interface Findings {
  /** On the validation curve, or else the training curve. Never a partial epoch, nor one with non-finite points. */
  best: { epoch: number; value: number; split: Split } | null;
  /** The epoch from which validation got worse while training still improved. */
  overfit_from: number | null;
  first_nonfinite: { epoch: number | null; step: number; split: Split } | null;
}

/**
 * `internal/batches?id=ID&from=X&to=X&limit=N`: one series' points with `from <= x <= to` (both optional).
 * `x` is the epoch plus the share of it that is done (so epoch 3 is 3 <= x < 4), or the step where boundaries are unknown.
 * More than `limit` points are thinned by min and max.
 */
export interface Batches {
  id: string;
  experiment: string;
  metric: string;
  split: Split;
  tag: string;
  /** `recovered`: single batches worked out from a running mean that was logged at every batch. */
  values: "raw" | "running_mean" | "recovered";
  axis: "epoch" | "step";
  /** Points in the range before thinning. */
  total: number;
  x: number[];
  step: number[];
  value: Column;
  /** The ids of the experiment's other per-batch series on the same axis, to draw under this one. */
  companions: { id: string; metric: string; split: Split }[];
}

/** What a report holds, as JSON, in `<script type="application/json" id="ensemble-data">`. */
export interface ReportData {
  overview: Overview;
  /** By metric. */
  curves: Record<string, Curves>;
  /** By id: the whole range, thinned only as far as the report's size demands. */
  batches: Record<string, Batches>;
  /** By run, then by iteration or "final". */
  ensembles: Record<string, Record<string, EnsembleDetail>>;
  members: Record<string, ReportedMembers>;
}
