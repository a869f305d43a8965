// Written by scripts/generate_types.py from wire/types/members.py. Change that file, not this one.
import type { Column } from "./common";

export interface PredictionsBrief {
  name: string;
  members: number;
  /** More than one where separate jobs each logged a member. */
  jobs: number;
}

export interface MomentScores {
  index: number;
  epoch: number | null;
  score: number | null;
  alone: Record<string, number | null>;
}

/** `internal/member_history?name=NAME`: evenly spread moments, the last among them. */
export interface MemberHistory {
  logged: number;
  moments: MomentScores[];
}

/** `internal/member_subset?name=NAME&moment=INDEX&ticks=0110`, with a digit for each member. */
export interface Subset {
  /** Accuracy or the mean squared error. */
  score: number | null;
  log_loss: number | null;
  calibration_error: number | null;
  params: number | null;
}

export interface MemberWorth {
  name: string;
  weight: number;
  params: number | null;
  alone: number | null;
  without: number | null;
  /** Positive where the ensemble is better with it. */
  adds: number | null;
  log_loss: number | null;
  calibration_error: number | null;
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

/** `internal/member_worth?name=NAME&moment=INDEX`, and each ensemble of `tb-ensemble members`. */
export interface Worth extends Subset {
  run: string;
  metric: "accuracy" | "mse";
  epoch: number | null;
  examples: number;
  best_member: string | null;
  gain: number | null;
  members: MemberWorth[];
  disagreement: Column[];
  pruning: Pruning | null;
  notes: string[];
}

/** `worth` and `subsets` are by the moment's index, and `subsets` then by ticks. */
export interface ReportedMembers {
  history: MemberHistory;
  worth: Record<string, Worth>;
  subsets: Record<string, Record<string, Subset>>;
}
