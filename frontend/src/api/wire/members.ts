// Written by scripts/generate_types.py from wire/types/members.py. Change that file, not this one.

export type MetricName = "accuracy" | "log_loss" | "auc" | "f1" | "average_precision" | "balanced_accuracy" | "mcc" | "qwk" | "mse" | "rmse" | "mae" | "rmsle" | "r2" | "custom";

export type Method = "stack" | "weights" | "logits" | "ranks";

export type Cause = "rows" | "classes" | "scale" | "leak" | "copy";

/** The scores of some members together. */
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
  multiply_adds: number | null;
  trees: number | null;
  leaves: number | null;
  alone: number | null;
  /** The score of the others' weighted mean. */
  without: number | null;
  /** That of the blend, fitted again without it. */
  blend_without: number | null;
  /** Positive where the blend is better with it. Where there is no blend, it is of the weighted mean. */
  adds: number | null;
  adds_interval: Interval | null;
  log_loss: number | null;
  calibration_error: number | null;
  log_loss_without: number | null;
  calibration_error_without: number | null;
  reliability: Reliability | null;
  suspect: Cause | null;
  /** What was seen, and the remedy. */
  suspicion: string | null;
  in_blend: boolean;
}

export interface Blend {
  method: Method;
  /** The best that are not negative and sum to one, whatever the method. In the members' order. */
  weights: number[];
  /** The method's own. */
  coefficients: number[];
  intercepts: number[];
  /** The second of two classes is predicted above it. */
  threshold: number | null;
  /** Cross-fitted: each example is scored under the blend that the other folds chose. */
  score: number | null;
  /** What applying the blend to the examples that it was fitted on gives. */
  score_on_fit: number | null;
  fitted_to: MetricName;
  folds: number;
  mean_score: number | null;
  over_mean: number | null;
  over_mean_interval: Interval | null;
  /** Of those in the blend. */
  best_member: string | null;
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
  /** The blend of the first member, of the first two, and so on; scored on the half that did not choose them. */
  steps: PruningStep[];
}

export interface Example {
  /** Or its row, counted from 0. */
  id: string;
  label: string;
  predicted: string;
  /** The log loss, or the absolute error of a number. */
  loss: number | null;
  /** Of the predicted probabilities, in nats. */
  entropy: number | null;
  /** The share of members that predict another class, or the standard deviation of their numbers. */
  disagreement: number | null;
}

/** Other labelled examples, which took no part in the fit. */
export interface SetScores {
  name: string;
  examples: number;
  blend: number | null;
  mean: number | null;
  /** In the members' order. */
  alone: (number | null)[];
}

/** `internal/member_worth?moment=INDEX`, and each ensemble of `tb-ensemble members`. */
export interface Worth extends Subset {
  run: string;
  runs: string[];
  task: "classification" | "multi_label" | "regression";
  metric: MetricName;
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
  disagreement: ((number | null)[])[];
  error_correlation: ((number | null)[])[];
  pruning: Pruning | null;
  hardest: Example[];
  sets: SetScores[];
  /** How many were named or found, to apply the blend to. */
  test_files: number;
  notes: string[];
}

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
  suspect: Cause | null;
}

/** `internal/member_history`: evenly spread moments, the last among them. Saved predictions have one, unscored. */
export interface MemberHistory {
  logged: number;
  moments: MomentScores[];
  /** The one asked for, if it is among `metrics`, and else their first. */
  metric: MetricName;
  metrics: MetricName[];
  /** Those that suit each metric, the default first. */
  methods: Record<string, Method[]>;
  candidates: Candidate[];
}

/** `internal/member_progress`, while another of these routes is at work. */
export interface MemberProgress {
  doing: string;
  done: number;
  total: number;
}

/** `internal/member_blend`, which may take `classes` and `out_of_fold`. */
export interface BlendFile {
  suffix: string;
  base64: string;
}

/** `worth` and `subsets` are by the moment's index, and `subsets` then by a digit for each member. */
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
