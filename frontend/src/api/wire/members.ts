// Written by scripts/generate_types.py from wire/types/members.py. Change that file, not this one.
import type { Column } from "./common";

export type Metric = "accuracy" | "log_loss" | "auc" | "f1" | "mse" | "mae";

export interface PredictionsBrief {
  name: string;
  /** For saved predictions, the number of files. */
  members: number;
  /** More than one where separate jobs each logged a member, and 0 for saved predictions. */
  jobs: number;
}

export interface MomentScores {
  index: number;
  epoch: number | null;
  score: number | null;
  alone: Record<string, number | null>;
}

export interface Candidate {
  name: string;
  /** Unless the user chooses others. */
  is_member: boolean;
}

/** `internal/member_history`: evenly spread moments, the last among them. Saved predictions have one, unscored. */
export interface MemberHistory {
  logged: number;
  moments: MomentScores[];
  /** The one asked for, if it is among `metrics`, and else their first. */
  metric: Metric;
  metrics: Metric[];
  candidates: Candidate[];
}

/** `internal/member_progress`, while another of these routes is at work. */
export interface MemberProgress {
  doing: string;
  done: number;
  total: number;
}

/** `internal/member_subset?moment=INDEX&ticks=0110`, with a digit for each member. */
export interface Subset {
  score: number | null;
  log_loss: number | null;
  calibration_error: number | null;
  params: number | null;
}

/** A paired 95% interval of a gain. */
export interface Interval {
  low: number;
  high: number;
  beyond_noise: boolean;
}

/** A point for each bin of confidence that holds examples. */
export interface Reliability {
  confidence: number[];
  accuracy: number[];
  examples: number[];
}

export interface MemberWorth {
  name: string;
  run: string | null;
  file: string | null;
  weight: number;
  params: number | null;
  alone: number | null;
  without: number | null;
  /** Positive where the ensemble is better with it. */
  adds: number | null;
  adds_interval: Interval | null;
  log_loss: number | null;
  calibration_error: number | null;
  log_loss_without: number | null;
  calibration_error_without: number | null;
  reliability: Reliability | null;
}

export interface Blend {
  /** In the members' order, fitted on all the examples. */
  weights: number[];
  /** Cross-fitted: each example is scored under the weights that the other folds chose. */
  score: number | null;
  fitted_to: Metric;
  folds: number;
  mean_score: number | null;
  over_mean: number | null;
  over_mean_interval: Interval | null;
  over_best: number | null;
  over_best_interval: Interval | null;
  reliability: Reliability | null;
  summary: string;
}

export interface ClassScores {
  name: string;
  examples: number;
  ensemble: number | null;
  blend: number | null;
  best_member: number | null;
}

export interface PruningStep extends Subset {
  added: string;
  chosen_on: number | null;
}

export interface Pruning {
  keep: number | null;
  summary: string | null;
  held_out_examples: number;
  /** The first member, the first two, and so on; scored on the half that did not choose them. */
  steps: PruningStep[];
}

/** `internal/member_worth?moment=INDEX`, and each ensemble of `tb-ensemble members`. */
export interface Worth extends Subset {
  run: string;
  runs: string[];
  task: "classification" | "regression";
  metric: Metric;
  epoch: number | null;
  examples: number;
  given_examples: number;
  /** The members' weighted sum, where `score` is that of the ensemble's own output. */
  mixture: Subset | null;
  best_member: string | null;
  gain: number | null;
  gain_interval: Interval | null;
  members: MemberWorth[];
  blend: Blend | null;
  reliability: Reliability | null;
  classes: ClassScores[];
  disagreement: Column[];
  pruning: Pruning | null;
  notes: string[];
}

/** `worth` and `subsets` are by the moment's index, and `subsets` then by ticks. */
export interface ReportedMetric {
  history: MemberHistory;
  worth: Record<string, Worth>;
  subsets: Record<string, Record<string, Subset>>;
}

export interface ReportedMembers {
  /** The default first. */
  by_metric: ReportedMetric[];
  /** Why there is none. */
  error: string | null;
}
