// Written by scripts/generate_types.py from wire/types/common.py. Change that file, not this one.

export type Split = "train" | "validation" | "test";

export type Goal = "min" | "max";

export type Kind = "per_batch" | "running_mean" | "per_epoch";

export type Boundaries = "setting" | "marker" | "epoch_scalar" | "epoch_summaries" | "steps" | "alternation" | "unknown";

export type Basis = "evaluation" | "epoch" | "window" | "final";

export type Column = (number | null)[];

export type Setting = string | number | boolean | null;

export interface Problem {
  path: string;
  message: string;
}
