// A group's mean curve. A report regroups by itself, so this is a twin of compare/groups.py, and both are held to
// meanCurve.cases.json.
import type { Curve } from "../api/types";
import { type Summary, summarize } from "./statistics";

export type Rows = Pick<Curve, "epoch" | "step" | "value" | "nonfinite" | "partial" | "width">;

export interface MeanPoint extends Summary {
  /** An epoch or a step. */
  at: number;
}

/** Whether each has one row in each of its epochs. */
export const goByEpoch = (curves: Rows[]) =>
  curves.every(({ epoch }) => epoch?.every((number, row) => number !== epoch[row - 1]));

export const meanCurve = (curves: Rows[], byEpoch: boolean): MeanPoint[] =>
  alignedValues(curves, byEpoch).map(({ at, values }) => ({ at, ...(summarize(values) as Summary) }));

/**
 * Of the runs that have a finished and finite row in each epoch or window, so `n` falls where runs end early.
 * Of a run's rows in one, the last counts, since two evaluations are never averaged.
 */
export function alignedValues(curves: Rows[], byEpoch: boolean): { at: number; values: number[] }[] {
  const width = Math.max(...curves.map((curve) => curve.width));
  const bins = new Map<number, { at: number; values: number[] }>();
  const runs = curves.map((curve) =>
    (byEpoch ? (curve.epoch ?? []) : curve.step).flatMap((at, row) => {
      const value = curve.partial.includes(row) || curve.nonfinite?.[row] ? null : curve.value[row];
      return value == null ? [] : [{ number: byEpoch ? at : Math.ceil(at / width), at, value }];
    }),
  );
  const lasts = runs.map((rows) => new Map(rows.map((row) => [row.number, row])));
  for (const [number, { at, value }] of lasts.flatMap((own) => [...own])) {
    const bin = bins.get(number) ?? { at, values: [] };
    bin.values.push(value);
    bins.set(number, { ...bin, at: Math.max(bin.at, at) });
  }
  // Seeds may share no step, as where episodes end. Between two of its own rows, a run lies on the line through them.
  const inOrder = byEpoch ? [] : [...bins].sort((a, b) => a[1].at - b[1].at);
  runs.forEach((rows, run) => {
    let next = 0;
    for (const [number, bin] of inOrder) {
      while ((rows[next]?.at ?? Infinity) < bin.at) next++;
      const [before, after] = [rows[next - 1], rows[next]];
      if (!before || !after || lasts[run]?.has(number)) continue;
      bin.values.push(before.value + ((after.value - before.value) * (bin.at - before.at)) / (after.at - before.at));
    }
  });
  return [...bins.values()].sort((a, b) => a.at - b.at);
}
