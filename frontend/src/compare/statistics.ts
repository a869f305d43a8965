// A report regroups by itself, so the test here is a twin of compare/noise.py. Both are held to sweeps.cases.json.
import { groupBy } from "../collections";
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
  return tested(difference, Math.sqrt(variance), freedom);
}

/** A run's best value, and its fold. */
export type Score = [value: number, fold: string | null];

/** Where both have the same folds, the test is paired, so that a hard fold does not count as noise. */
export function differenceOf(first: Score[], second: Score[]): Difference & { paired: boolean } {
  const summaryOf = (scores: Score[] = []) => summarize(scores.map(([value]) => value)) as Summary;
  const [a, b] = [groupBy(first, ([, fold]) => fold), groupBy(second, ([, fold]) => fold)];
  const folds = [...a.keys()];
  if (a.size < 2 || a.size !== b.size || !folds.every((fold) => fold !== null && b.has(fold))) {
    return { ...welch(summaryOf(first), summaryOf(second)), paired: false };
  }
  // Several seeds on one fold count as their mean.
  const { n, mean, std } = summarize(folds.map((f) => summaryOf(a.get(f)).mean - summaryOf(b.get(f)).mean)) as Summary;
  return {
    ...(std ? tested(mean, std / Math.sqrt(n), n - 1) : { verdict: "no_spread", difference: mean }),
    paired: true,
  };
}

function tested(difference: number, error: number, freedom: number): Difference {
  const margin = critical95(freedom) * error;
  return {
    verdict: Math.abs(difference) > margin ? "real" : "noise",
    difference,
    low: difference - margin,
    high: difference + margin,
    p: twoSidedP(difference / error, freedom),
  };
}
