// Written by scripts/generate_types.py from wire/types/phases.py. Change that file, not this one.
import type { Setting } from "./common";

/** One setting. `changed` is None where the default is not known. */
export interface PhaseSetting {
  name: string;
  value: Setting;
  default: Setting;
  changed: boolean | null;
  backend_name: string | null;
  backend_value: Setting;
  remark: string | null;
}

export interface Stop {
  /** Reads on from the optimizer's name. */
  outcome: string;
  explanation: string;
  remedy: string | null;
  /** This and the rest are there where the optimizer told how it ended. */
  iterations?: number | null;
  evaluations?: number | null;
  loss?: number | null;
  largest_gradient?: number | null;
  message?: string | null;
  /** Whether `largest_gradient` is that of the gradient projected on the bounds. */
  projected?: boolean;
}

export interface LoggedPhase {
  optimizer: string;
  backend: string | null;
  first_step: number | null;
  last_step: number | null;
  options: Record<string, Setting>;
  backend_options: Record<string, Setting>;
  settings: PhaseSetting[];
  stop_reason: string | null;
  stop: Stop | null;
  dtype: string | null;
  ranks: number | null;
  batch_size: number | null;
  effective_batch_size: number | null;
  notes: string[];
  /** What states it, such as a checkpoint, where it was not logged as a phase. */
  source: string | null;
}

export interface Phase extends LoggedPhase {
  /** `first_step` in epochs. */
  from_x: number | null;
  to_x: number | null;
}

/** Each run of `tb-ensemble optimizers`. */
export interface RunPhases {
  run: string;
  phases: LoggedPhase[];
}

/** Of the runs that logged no phase. */
export interface StatedOptimizers {
  runs: RunPhases[];
}
