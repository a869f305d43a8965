// Written by scripts/generate_types.py from wire/types/report.py. Change that file, not this one.
import type { Split } from "./common";
import type { Batches, RunCurves } from "./curves";
import type { Explanation } from "./explanation";
import type { ReportedMembers } from "./members";
import type { EnsembleDetail } from "./models";
import type { Overview } from "./overview";
import type { Standings } from "./standings";

export interface Highlight {
  experiment: string;
  metric: string;
  epoch: number | null;
  step: number;
}

export interface Leader {
  experiment: string;
  metric: string;
  split: Split;
  value: number;
  goal_is_guess: boolean;
}

export interface Highlights {
  /** None unless two or more runs are ranked. */
  leader: Leader | null;
  diverged: Highlight[];
  overfitted: Highlight[];
  spiked: Highlight[];
  /** How many of the best runs were searched for overfitting and spikes, if not all. */
  examined: number | null;
}

export interface ReportedBatches extends Batches {
  /** `x` on the step axis, where that is not `step`. */
  training_step: number[] | null;
}

export interface ReportedStandings extends Standings {
  /** More runs that lack the metric. Their rows would be the last of `rows` but for the name. */
  lacking: string[];
}

export interface ReportData {
  overview: Overview;
  highlights: Highlights;
  /** By metric, then by experiment. */
  curves: Record<string, Record<string, RunCurves>>;
  /** Those that differ on the step and time axes. */
  finest_curves: Record<string, Record<string, RunCurves>>;
  /** By metric, then by goal. */
  standings: Record<string, Record<string, ReportedStandings>>;
  batches: Record<string, ReportedBatches>;
  explanations: Record<string, Explanation>;
  /** By run, then by iteration or "final". */
  ensembles: Record<string, Record<string, EnsembleDetail>>;
  members: Record<string, ReportedMembers>;
}
