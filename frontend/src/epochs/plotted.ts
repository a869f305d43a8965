// A curve's points on the chosen axis, and what there is to say about each.
import type { Column, Curve } from "../api/types";
import type { Dash, Readout } from "../chart/model";
import { formatCount, formatDuration, formatNumber, plural } from "../text/format";
import type { Axis } from "./state";

export interface Plotted {
  curve: Curve;
  x: number[];
  /** For each point, its row in the curve's columns (or in `by_step`). */
  rows: number[];
  /** The same rows of another column. */
  pick(column: Column): Column;
}

export const AXIS_LABELS: Record<Axis, string> = { epoch: "Epoch", step: "Step", time: "Elapsed time" };
export const SPLIT_DASHES: Record<Curve["split"], Dash> = { train: "dashed", validation: "solid", test: "dotted" };

export const hasEpochs = (curve: Curve) => curve.boundaries !== "unknown";

export const valuesOf = (curve: Curve) => (hasEpochs(curve) ? curve.value : (curve.by_step?.value ?? []));

export function positionsOf(curve: Curve, axis: Axis): Column {
  if (axis === "epoch") return curve.epoch;
  const columns = hasEpochs(curve) ? curve : curve.by_step;
  return (axis === "step" ? columns?.step : columns?.seconds) ?? [];
}

/** Points that have no place on this axis are left out. */
export function plot(curve: Curve, axis: Axis): Plotted {
  const positions = positionsOf(curve, axis);
  const rows = positions.map((_, row) => row).filter((row) => positions[row] !== null);
  const pick = (column: Column) => (rows.length === column.length ? column : rows.map((row) => column[row] ?? null));
  return { curve, rows, pick, x: pick(positions) as number[] };
}

export const curveLabel = ({ experiment, split, label }: Curve) =>
  [experiment, split, label].filter(Boolean).join(" · ");

function epochNotes(curve: Curve, row: number): string[] {
  const [count = 0, nonfinite = 0, batchMean] = [curve.count[row], curve.nonfinite[row], curve.batch_mean[row]];
  const notes = [];
  if (batchMean != null) notes.push(`as logged; mean of batches ${formatNumber(batchMean)}`);
  if (count > 1 && curve.min[row] != null) {
    notes.push(`${formatNumber(curve.min[row], 3)} to ${formatNumber(curve.max[row], 3)} in ${plural(count, "point")}`);
  }
  if (nonfinite > 0) notes.push(`${formatCount(nonfinite)} not finite`);
  if (curve.partial[row]) notes.push("unfinished");
  return notes;
}

export function readRow(curve: Curve, row: number, axis: Axis, smoothed?: number | null): Readout {
  const known = hasEpochs(curve);
  const position = positionsOf(curve, axis)[row];
  const place = [
    known ? `Epoch ${curve.epoch[row]}` : `Step ${formatCount(curve.by_step?.step[row])}`,
    known && axis === "step" && `step ${formatCount(position)}`,
    axis === "time" && formatDuration(position),
  ];
  const notes = [smoothed != null && `smoothed ${formatNumber(smoothed)}`, ...(known ? epochNotes(curve, row) : [])];
  const value = valuesOf(curve)[row];
  return {
    place: place.filter(Boolean).join(", "),
    value: value == null ? "not finite" : formatNumber(value),
    note: notes.filter(Boolean).join(" · "),
  };
}

/** Where a moment of training lies on the axis. `x` is in epochs, and is null where they are unknown. */
export function placeMoment(curve: Curve, axis: Axis, { step, x }: { step: number; x: number | null }): number | null {
  // An epoch is drawn as one point, which stands for its middle.
  if (axis === "epoch") return x === null ? null : x - 0.5;
  if (axis === "step") return step;
  const [steps, seconds] = [positionsOf(curve, "step"), positionsOf(curve, "time")];
  const after = steps.findIndex((other) => other !== null && other >= step);
  const [fromStep, toStep, from, to] = [steps[after - 1], steps[after], seconds[after - 1], seconds[after]];
  if (toStep == null || to == null) return null;
  return fromStep == null || from == null ? to : from + ((to - from) * (step - fromStep)) / (toStep - fromStep);
}
