// Written by scripts/generate_types.py from wire/types/comparison.py. Change that file, not this one.
import type { Basis, Goal, Setting, Split } from "./common";

export interface Spread {
  n: number;
  mean: number;
  std: number | null;
}

export interface GroupEpoch extends Spread {
  epoch: number;
}

export interface GroupStep extends Spread {
  step: number;
}

export interface Group {
  name: string;
  experiments: string[];
  epochs: GroupEpoch[];
  /** Empty where the epochs say all. */
  steps: GroupStep[];
}

export interface FoldedRow {
  group: string;
  /** The runs that have a best value. */
  n: number;
  best_mean: number | null;
  best_std: number | null;
  best_epoch_mean: number | null;
  best_epoch_std: number | null;
  last_mean: number | null;
  last_std: number | null;
  gap_mean: number | null;
  gap_std: number | null;
  params: number | null;
  /** The runs with no finite value, which are in no mean. */
  failed: number;
  /** The runs that end in NaN or infinity: those that failed, and those that had a best value before. */
  diverged: number;
  /** Those that vary, where all its runs have the same value. */
  hparams: Record<string, Setting>;
}

/** The first group's mean best value less the second's. */
export interface Noise {
  groups: string[];
  verdict: "real" | "noise" | "too_few" | "no_spread";
  difference: number | null;
  low: number | null;
  high: number | null;
  p: number | null;
  paired: boolean;
}

/** How one training did by one metric. */
export interface Standing {
  experiment: string;
  best: number | null;
  best_epoch: number | null;
  /** The same epoch as the logs number it, where they count from 1. */
  logged_epoch: number | null;
  best_step: number | null;
  /** What `best` is the value of. */
  basis: Basis | null;
  last: number | null;
  /** `best` less the training's mean since the evaluation before. */
  gap: number | null;
  /** The one that was saved at the best evaluation, relative to the logdir. */
  checkpoint: string | null;
  /** For one that runs, such as `behind 9 of 10 finished runs at epoch 12`. */
  behind: string | null;
}

export interface Row extends Standing {
  epochs: number | null;
  seconds: number | null;
  members: number | null;
  params: number | null;
  multiply_adds: number | null;
  leaves: number | null;
  at_least: boolean;
  group: string | null;
  status: "running" | "finished" | "stopped" | "diverged" | null;
  /** Against the plan, such as `41 of 64 steps`. */
  progress: string | null;
  planned_epochs: number | null;
  planned_steps: number | null;
  /** By tag, each held-out score that was logged at the best evaluation. */
  at_best: Record<string, number>;
  hparams: Record<string, Setting>;
  /** By tag, what was logged after training. */
  final: Record<string, number | null>;
}

export interface Effect {
  /** Several, where they always change together. */
  names: string[];
  /** Of the variation in the best values, from 0 to 1. None where the runs cannot tell. */
  share: number | null;
  p: number | null;
  /** Whether it is beyond chance, allowing for the number of settings. */
  clear: boolean;
}

/** Runs that logged mostly the same hyperparameters. */
export interface Sweep {
  experiments: string[];
  /** The largest first. */
  effects: Effect[];
  /** The share by which repeats differ. */
  seed_noise: number | null;
  notes: string[];
}

export interface Ranking {
  metric: string | null;
  split: Split;
  goal: Goal;
  goal_is_guess: boolean;
  /** Why this metric ranks, unless it was asked for. It follows the word "because". */
  why: string | null;
}

export interface Comparison extends Ranking {
  /** Sentences, with names between backticks. */
  conclusion: string[];
  rows: Row[];
  groups: Group[];
  folded: FoldedRow[];
  /** The hyperparameters that tell the rows apart. */
  varying: string[];
  /** Those that differ too, but neither part repeats nor explain a score, each with why. */
  set_aside: Record<string, string>;
  /** Of the best two groups; those with repeats come first. */
  noise: Noise | null;
  sweeps: Sweep[];
  notes: string[];
}
