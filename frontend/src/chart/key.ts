import type { MarkerShape } from "./model";

export const MARK_MEANINGS: [MarkerShape, string][] = [
  ["best", "best"],
  ["final", "final result"],
  ["spike", "spike"],
  ["partial", "unfinished"],
  ["nonfinite", "NaN or ∞"],
];
