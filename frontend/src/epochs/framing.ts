// What part of its curves a chart shows, so that no run squeezes the others out of sight.
import type { Curve, Experiment, Goal } from "../api/types";
import type { Range } from "../chart/model";
import { within } from "../chart/ranges";
import { groupBy, present } from "../collections";
import type { Axis } from "./axes";
import { positionsOf } from "./plotted";

/** A run this many times as long as most others runs off the chart's edge. */
const FAR_LONGER = 8;
/** A run with fewer points has only begun, or was a trial, and the chart is not fitted to it. */
const FEWEST_ROWS = 10;
/** Runs whose usual values differ by this factor share a log scale. */
const FAR_HIGHER = 50;

export interface Framing {
  /** Null shows all. */
  range: Range | null;
  isZoomed: boolean;
  /** The runs that go on far beyond the others, with where each ends. */
  longer: [name: string, end: number][];
}

const ascending = (values: number[]) => values.toSorted((a, b) => a - b);
const lowerMedian = (values: number[]) => ascending(values)[(values.length - 1) >> 1] as number;

function spansOf(curves: Curve[], axis: Axis) {
  return [...groupBy(curves, (curve) => curve.experiment)].flatMap(([name, own]) => {
    const places = own.map((curve) => positionsOf(curve, axis).filter(present)).filter(({ length }) => length > 0);
    if (places.length === 0) return [];
    const [start, end] = [Math.min(...places.map((x) => x[0] ?? 0)), Math.max(...places.map((x) => x.at(-1) ?? 0))];
    return { name, start, end, rows: Math.max(...places.map(({ length }) => length)) };
  });
}

export function framingOf(curves: Curve[], axis: Axis, zoom: Range | null, showsAll: boolean): Framing {
  const spans = spansOf(curves, axis);
  const start = Math.min(...spans.map((span) => span.start));
  const lengths = spans.filter(({ rows }) => rows >= FEWEST_ROWS).map(({ end }) => end - start);
  // More than half of the runs are no longer than this, so only a minority is ever cut.
  const usualLength = ascending(lengths)[lengths.length >> 1];
  const limit = usualLength ? start + FAR_LONGER * usualLength : Infinity;
  const longer = spans.filter(({ end }) => end > limit).map(({ name, end }): [string, number] => [name, end]);
  const until = (ends: { end: number }[]): Range => {
    const end = Math.max(...ends.map((span) => span.end));
    return [start - 0.02 * (end - start), end + 0.02 * (end - start)];
  };
  const zoomed = zoom && within(zoom, until(spans));
  const usual = longer.length > 0 && !showsAll ? until(spans.filter(({ end }) => end <= limit)) : null;
  return { range: zoomed ?? usual, isZoomed: zoomed !== null, longer };
}

/** Whether the curve shows its run's divergence. That run's learning rate, say, is as telling as any other's. */
export function hasDiverged({ experiment, value }: Curve, experiments: Map<string, Experiment>, goal: Goal | null) {
  if (experiments.get(experiment)?.status !== "diverged") return false;
  return goal !== null || value.some((one) => one === null || Math.abs(one) > FAR_HIGHER * Math.abs(value[0] ?? 0));
}

/** Whether some runs or metrics would be flat lines on a linear scale, as those of different tasks may. */
export function needsLogScale(byMetric: Curve[][]): boolean {
  if (byMetric.flat().some(({ value }) => value.some((one) => one !== null && one <= 0))) return false;
  // A curve's first value sets the height of a linear axis, however far it falls later.
  const levelOf = ({ value }: Curve) => {
    const values = value.filter(present);
    return values.length > 0 ? Math.max(values[0] as number, lowerMedian(values)) : 0;
  };
  const runs = byMetric.flatMap((curves) => [...groupBy(curves, (curve) => curve.experiment).values()]);
  const levels = runs.map((own) => Math.max(...own.map(levelOf))).filter(Boolean);
  return Math.max(...levels) > FAR_HIGHER * Math.min(...levels);
}
