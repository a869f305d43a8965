// Written by scripts/generate_types.py from wire/types/overview.py. Change that file, not this one.
import type { Goal, Problem, Setting, Split } from "./common";
import type { Moment } from "./curves";
import type { PredictionsBrief } from "./members";
import type { EnsembleBrief } from "./models";
import type { Phase } from "./phases";

export interface Progress {
  done_bytes: number;
  total_bytes: number;
}

export interface Status {
  /** Changes whenever any answer may have. */
  version: number;
  /** Set during the first load. The other routes then answer for the runs read so far. */
  loading: Progress | null;
}

export interface Restart extends Moment {
  replaced: number;
  /** The last step that was written before it, if others are missing between. */
  lost_after: number | null;
}

export interface IterationStart extends Moment {
  iteration: number;
}

export interface PhasedRun {
  name: string;
  phases: Phase[];
}

export interface Experiment extends PhasedRun {
  runs: string[];
  /** For a candidate or subnetwork, the search that it is part of. Parts stay out of the leaderboard. */
  parent: string | null;
  /** The name that it shares with its repeats, or else its own. */
  group: string;
  /** The `run` of its ensemble. */
  model: string | null;
  metrics: string[];
  /** How many were begun. */
  epochs: number | null;
  /** The one that suits it. */
  axis: "epoch" | "step";
  seconds: number | null;
  status: "running" | "finished" | "stopped" | "diverged" | null;
  /** Against its plan, such as `41 of 64 steps`. */
  progress: string | null;
  /** For one that runs, how it stands against the finished ones by the usual metric. */
  behind: string | null;
  hparams: Record<string, Setting>;
  fold: string | null;
  /** By tag. */
  finals: Record<string, number | null>;
  ranks: number;
  restarts: Restart[];
  iterations: IterationStart[];
  /** The folders in which it was resumed, after the first. */
  joined: string[];
  notes: string[];
}

export interface Metric {
  name: string;
  /** None where the name does not say which way is better. */
  goal: Goal | null;
  /** Whether it only rises, as a count of tokens does, and so can be the horizontal axis. */
  rises: boolean;
  /** Those that it can rank by. */
  splits: Split[];
  /** The keys of the experiments' `finals` that are of this metric. */
  final_tags: string[];
}

export interface Overview extends Status {
  logdir: string;
  problems: Problem[];
  experiments: Experiment[];
  /** The most telling first. */
  metrics: Metric[];
  /** The leader, and then the best run of each of the two groups that Compare tests. */
  foremost: string[];
  ensembles: EnsembleBrief[];
  predictions: PredictionsBrief[];
  /** Runs that logged an optimizer and no scalars. */
  without_curves: PhasedRun[];
  /** Whether some run's settings or checkpoint do. */
  states_an_optimizer: boolean;
  /** What a report does not hold, in sentences. */
  left_out: string[];
}
