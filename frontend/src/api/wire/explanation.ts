// Written by scripts/generate_types.py from wire/types/explanation.py. Change that file, not this one.
import type { Basis, Boundaries, Goal, Kind, Split } from "./common";

export interface Reason {
  rule: string;
  says: string;
}

export interface ExplainedTag {
  run: string;
  tag: string;
  metric: string;
  split: Split;
  goal: Goal | null;
  kind: Kind;
  basis: Basis;
  points: number;
  reasons: Reason[];
}

export interface ExplainedRestart extends Reason {
  step: number;
  replaced: number;
  /** The last step that was written before it, if others are missing between. */
  lost_after: number | null;
}

export type Outcome = "chosen" | "agrees" | "ruled_out" | "undecided";

export interface ExplainedReading {
  /** How the logs would be read, such as `each validation ends an epoch`. */
  reads: string;
  outcome: Outcome;
  why: string;
}

export interface Explanation {
  experiment: string;
  runs: string[];
  producer: string;
  /** What a step is. */
  step: string;
  epochs: number | null;
  boundaries: Boundaries;
  evidence: string;
  /** The readings of its epochs that were proposed, the likeliest first. */
  readings: ExplainedReading[];
  /** What its folder states. */
  stated: string[];
  /** Why it is one training, and the rules that apply to all of it. */
  reasons: Reason[];
  restarts: ExplainedRestart[];
  tags: ExplainedTag[];
  tags_left_out: number;
}
