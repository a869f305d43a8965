// The JSON of the Members view. A moment is one of the times at which predictions were logged.

type Maybe = number | null;

export interface PredictionsBrief {
  name: string;
  members: number;
  /** More than one where separate jobs each logged a member. */
  jobs: number;
}

/** `internal/member_history?name=NAME`: evenly spread moments, the last among them. */
export interface MemberHistory {
  logged: number;
  moments: { index: number; epoch: Maybe; score: Maybe; alone: Record<string, Maybe> }[];
}

/** `internal/member_subset?name=NAME&moment=INDEX&ticks=0110`, with a digit for each member. */
export interface Subset {
  /** Accuracy or the mean squared error. */
  score: Maybe;
  log_loss: Maybe;
  calibration_error: Maybe;
  params: Maybe;
}

export interface MemberWorth {
  name: string;
  weight: number;
  params: Maybe;
  alone: Maybe;
  without: Maybe;
  /** Positive where the ensemble is better with it. */
  adds: Maybe;
  log_loss: Maybe;
  calibration_error: Maybe;
}

export interface Pruning {
  keep: Maybe;
  summary: string | null;
  held_out_examples: number;
  /** The first member, the first two, and so on; scored on the half that did not choose them. */
  steps: (Subset & { added: string; chosen_on: Maybe })[];
}

/** `internal/member_worth?name=NAME&moment=INDEX` */
export interface Worth extends Subset {
  run: string;
  metric: "accuracy" | "mse";
  epoch: Maybe;
  examples: number;
  best_member: string | null;
  gain: Maybe;
  members: MemberWorth[];
  disagreement: Maybe[][];
  pruning: Pruning | null;
  notes: string[];
}
