import { critical95, twoSidedP } from "./student";

export interface Summary {
  n: number;
  mean: number;
  /** The sample standard deviation; null for a single value. */
  std: number | null;
  min: number;
  max: number;
}

/** Of the values that are there; null if none is. */
export function summarize(maybe: (number | null)[]): Summary | null {
  const values = maybe.filter((value) => value !== null);
  const n = values.length;
  if (n === 0) return null;
  const [min, max] = [Math.min(...values), Math.max(...values)];
  // Equal values must give no spread at all, whatever their sum rounds to.
  const mean = min === max ? min : values.reduce((sum, value) => sum + value, 0) / n;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return { n, mean, std: n > 1 ? Math.sqrt(squares / (n - 1)) : null, min, max };
}

/** Half the width of the mean's 95% interval. */
export const margin95 = ({ n, std }: Summary) => (std === null ? null : (critical95(n - 1) * std) / Math.sqrt(n));

export type Difference =
  | { verdict: "too_few" | "no_spread"; difference: number }
  | { verdict: "noise" | "real"; difference: number; low: number; high: number; p: number };

/** Welch's test of `a - b`, with a 95% interval. It does not assume that both groups vary alike. */
export function welch(a: Summary, b: Summary): Difference {
  const difference = a.mean - b.mean;
  if (a.std === null || b.std === null) return { verdict: "too_few", difference };
  const [varianceA, varianceB] = [a.std ** 2 / a.n, b.std ** 2 / b.n];
  const variance = varianceA + varianceB;
  if (variance === 0) return { verdict: "no_spread", difference };
  const freedom = 1 / ((varianceA / variance) ** 2 / (a.n - 1) + (varianceB / variance) ** 2 / (b.n - 1));
  const error = Math.sqrt(variance);
  const margin = critical95(freedom) * error;
  return {
    verdict: Math.abs(difference) > margin ? "real" : "noise",
    difference,
    low: difference - margin,
    high: difference + margin,
    p: twoSidedP(difference / error, freedom),
  };
}
