// Folds and seeds as one curve with a band. Their rows are matched as in Compare, so both views give the same mean.
import type { Curve, Experiment, Split } from "../api/types";
import type { Range } from "../chart/model";
import { groupBy, unique } from "../collections";
import { alignedValues, goByEpoch } from "../compare/meanCurve";
import { type Summary, summarize } from "../compare/statistics";
import type { Axis } from "./axes";
import { isThinned, positionsOf } from "./plotted";

export type Average = "mean" | "median";

export const SPREADS: Record<Average, string> = { mean: "± standard deviation", median: "quartiles" };

/** Two runs are as easy to read as their mean. */
const FEWEST_AVERAGED_UNASKED = 3;

export interface Centre {
  value: number;
  /** Null for a single run. */
  band: Range | null;
  runs: number;
}

export interface GroupPoint extends Centre {
  x: number;
  /** The epoch or the step at which the runs were matched. */
  at: number;
}

export interface Group {
  name: string;
  average: Average;
  members: string[];
  /** The members' own. */
  curves: Curve[];
  lines: { split: Split; by: "epoch" | "step"; points: GroupPoint[] }[];
}

/** Groups of two or more. A diverged run would ruin the mean, so it keeps its own line. */
export function repeatsAmong(experiments: Experiment[]): [group: string, members: string[]][] {
  const sound = experiments.filter(({ status }) => status !== "diverged");
  return [...groupBy(sound, ({ group }) => group)]
    .filter(([, members]) => members.length > 1)
    .map(([group, members]) => [group, members.map(({ name }) => name)]);
}

export const usualDrawing = (experiments: Experiment[]): Average | "each" =>
  repeatsAmong(experiments).some(([, members]) => members.length >= FEWEST_AVERAGED_UNASKED) ? "mean" : "each";

/** Between the two nearest values, as NumPy's is. */
function quantile(sorted: number[], share: number): number {
  const place = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)] as number, sorted[Math.ceil(place)] as number];
  return below + (above - below) * (place % 1);
}

export function centreOf(values: number[], average: Average): Centre {
  const runs = values.length;
  if (average === "mean") {
    const { mean, std } = summarize(values) as Summary;
    return { value: mean, band: std === null ? null : [mean - std, mean + std], runs };
  }
  const sorted = values.toSorted((a, b) => a - b);
  return {
    value: quantile(sorted, 0.5),
    band: runs > 1 ? [quantile(sorted, 0.25), quantile(sorted, 0.75)] : null,
    runs,
  };
}

/** On another axis than the one that they were matched by, each point stands at its runs' mean position. */
function pointsOf(curves: Curve[], by: "epoch" | "step", axis: Axis, average: Average): GroupPoint[] {
  const positioned = curves.map((curve) => {
    const positions = positionsOf(curve, axis);
    return { ...curve, value: curve.value.map((value, row) => (value === null ? null : (positions[row] ?? null))) };
  });
  const places = new Map(alignedValues(positioned, by === "epoch").map(({ at, values }) => [at, values]));
  let last = -Infinity;
  return alignedValues(curves, by === "epoch").flatMap(({ at, values }) => {
    const x = axis === by ? at : summarize(places.get(at) ?? [])?.mean;
    // Where the slowest run ends first, the others' mean time falls back.
    if (x === undefined || x < last) return [];
    last = x;
    return { x, at, ...centreOf(values, average) };
  });
}

/** Of the given groups, those that have two runs among the curves. Thinned curves lack the rows to average. */
export function groupsIn(curves: Curve[], wanted: [string, string[]][], axis: Axis, average: Average): Group[] {
  const byRun = groupBy(
    curves.filter((curve) => curve.role === "main" && positionsOf(curve, axis).length > 0),
    (curve) => curve.experiment,
  );
  return wanted.flatMap(([name, runs]) => {
    const own = runs.flatMap((run) => byRun.get(run) ?? []);
    const members = unique(own.map((curve) => curve.experiment));
    if (members.length < 2 || own.some(isThinned)) return [];
    const lines = [...groupBy(own, (curve) => curve.split)].map(([split, alike]) => {
      const by = goByEpoch(alike) ? ("epoch" as const) : ("step" as const);
      return { split, by, points: pointsOf(alike, by, axis, average) };
    });
    return { name, average, members, curves: own, lines };
  });
}
