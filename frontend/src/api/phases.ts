// A phase: the stretch of a run in which one optimizer was at work.
import type { Setting } from "./types";

export interface PhaseSetting {
  name: string;
  value: Setting;
  default: Setting;
  /** Null where the default is not known. */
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
  iterations?: number | null;
  evaluations?: number | null;
  loss?: number | null;
  largest_gradient?: number | null;
  message?: string | null;
}

export interface Phase {
  optimizer: string;
  backend: string | null;
  first_step: number | null;
  last_step: number | null;
  /** The same in epochs. */
  from_x: number | null;
  to_x: number | null;
  settings: PhaseSetting[];
  stop_reason: string | null;
  stop: Stop | null;
  dtype: string | null;
  ranks: number | null;
  batch_size: number | null;
  effective_batch_size: number | null;
  notes: string[];
}
