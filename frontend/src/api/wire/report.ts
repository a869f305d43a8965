// Written by scripts/generate_types.py from wire/types/report.py. Change that file, not this one.
import type { Batches, RunCurves } from "./curves";
import type { Explanation } from "./explanation";
import type { Highlights } from "./highlights";
import type { ReportedMembers } from "./members";
import type { EnsembleDetail } from "./models";
import type { Overview } from "./overview";
import type { StatedOptimizers } from "./phases";
import type { Standings } from "./standings";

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
  optimizers: StatedOptimizers;
  /** By metric, then by experiment. */
  curves: Record<string, Record<string, RunCurves>>;
  /** Those that differ on the step and time axes. */
  finest_curves: Record<string, Record<string, RunCurves>>;
  /** By metric, then by split and goal, as in `validation min`. */
  standings: Record<string, Record<string, ReportedStandings>>;
  batches: Record<string, ReportedBatches>;
  explanations: Record<string, Explanation>;
  /** By run, then by iteration or "final". */
  ensembles: Record<string, Record<string, EnsembleDetail>>;
  members: Record<string, ReportedMembers>;
}
