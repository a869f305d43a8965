import type { Column } from "../api/types";
import { type ChartModel, clamp, type Line, type Range } from "./model";

/** A point is an outlier when it lies this many times the width of its line's bulk beyond that bulk. */
const FENCE = 3;
const MIN_POINTS_FOR_OUTLIERS = 5;
/** How far bands may widen an axis that ignores outliers, as a share of its height. */
const BAND_ALLOWANCE = 0.35;
/** Values closer than this share of their size differ only by float32's rounding. */
const ROUNDING = 1e-6;
/** A diverged loss can come close to the largest number there is. */
const MAX_DECADE = 305;

function extent(values: Iterable<number>): Range {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

/** Judged line by line, so a run on another scale than the rest is never cut off whole. */
function extentWithoutOutliers(values: number[]): Range {
  if (values.length < MIN_POINTS_FOR_OUTLIERS) return extent(values);
  const sorted = Float64Array.from(values).sort();
  const tail = Math.ceil(0.05 * (sorted.length - 1));
  const [low, high] = [sorted[tail] as number, sorted[sorted.length - 1 - tail] as number];
  const reach = FENCE * (high - low || Math.abs(high) || Infinity);
  return extent(sorted.filter((value) => low - reach <= value && value <= high + reach));
}

function padded([low, high]: Range, share: number, log: boolean, precision = 1e-10): Range {
  if (low > high) return log ? [1, 10] : [0, 1];
  const flat = high - low <= precision * (log ? 1 : Math.abs(high));
  const pad = flat ? (log ? 0.3 : Math.abs(high) * 0.1 || 1) : (high - low) * share;
  return log
    ? [10 ** Math.max(low - pad, -MAX_DECADE), 10 ** Math.min(high + pad, MAX_DECADE)]
    : [low - pad, high + pad];
}

/** The part of a zoom that lies in the data. Null if that is all of the data, or none: the runs may have changed. */
export function within([from, to]: Range, [start, end]: Range): Range | null {
  const part: Range = [Math.max(from, start), Math.min(to, end)];
  return part[0] < part[1] && (from > start || to < end) ? part : null;
}

export function xRangeOf(model: ChartModel): Range {
  if (model.xRange && model.isAligned) return model.xRange;
  const whole = wholeXRange(model);
  return (model.xRange && within(model.xRange, whole)) ?? whole;
}

function wholeXRange(model: ChartModel): Range {
  const log = model.xScale === "log";
  const ends = [
    ...model.lines.flatMap(({ x }) => extent(log ? x.filter((position) => position > 0) : x)),
    ...model.markers.map((marker) => marker.x),
  ];
  const range = extent((log ? ends.map(Math.log10) : ends).filter(Number.isFinite));
  if (model.xScale === "whole" && range[0] === range[1]) return [range[0] - 1, range[1] + 1];
  return padded(range, model.lines.some((line) => line.scatter) ? 0.08 : 0.02, log);
}

/** How far a diverged line may take the axis: a little past the others, or to zero, as a score that collapses does. */
function reachOf([low, high]: Range, log: boolean): Range {
  const allowance = BAND_ALLOWANCE * (high - low || Math.abs(high) || 1);
  return log ? [low - allowance, high + allowance] : [Math.min(0, low - allowance), high + allowance];
}

export function yRangeOf(model: ChartModel, [from, to]: Range): Range {
  const inView = (x: number[], y: Column) => {
    const values: number[] = [];
    for (let index = 0; index < x.length; index++) {
      const [position, value] = [x[index] as number, y[index]];
      if (value == null || position < from || position > to || (model.logY && value <= 0)) continue;
      values.push(model.logY ? Math.log10(value) : value);
    }
    return values;
  };
  const fit = model.ignoreOutliers ? extentWithoutOutliers : extent;
  const endsOf = (lines: Line[]) =>
    lines
      .flatMap((line) => [
        ...fit(inView(line.x, line.y)),
        // Zoomed in, a smoothed line may lag outside the raw points in view.
        ...(line.smoothed && model.xRange ? fit(inView(line.x, line.smoothed)) : []),
      ])
      .filter(Number.isFinite);
  const sound = endsOf(model.lines.filter((line) => !line.diverged));
  const diverged = endsOf(model.lines.filter((line) => line.diverged));
  const heldIn = sound.length > 0 && diverged.length > 0;
  const limits = heldIn ? reachOf(extent(sound), model.logY) : null;
  const [low, high] = extent([...sound, ...diverged.map((value) => (limits ? clamp(value, ...limits) : value))]);
  const extras = [
    ...model.bands.flatMap((band) => [...fit(inView(band.x, band.low)), ...fit(inView(band.x, band.high))]),
    ...model.markers.flatMap(({ shape, x, y }) => (shape === "spike" && model.ignoreOutliers ? [] : inView([x], [y]))),
  ].filter(Number.isFinite);
  const [lowest, highest] = extent([low, high, ...extras].filter(Number.isFinite));
  const allowance = heldIn ? 0 : model.ignoreOutliers && low < high ? BAND_ALLOWANCE * (high - low) : Infinity;
  const range: Range =
    low > high ? [lowest, highest] : [Math.max(lowest, low - allowance), Math.min(highest, high + allowance)];
  return padded(range, 0.07, model.logY, ROUNDING);
}
