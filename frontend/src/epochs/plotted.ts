// A curve's points on the chosen axis, and what there is to say about each.
import type { Column, Curve, Moment } from "../api/types";
import type { Dash, Readout } from "../chart/model";
import { own } from "../collections";
import { formatCount, formatNumber, plural } from "../text/format";
import { type Axis, counterOf, placeName } from "./axes";

export interface Plotted {
  curve: Curve;
  x: number[];
  /** For each point, its row in the curve's columns. */
  rows: number[];
  /** The same rows of another column. */
  pick(column: Column): Column;
}

export const SPLIT_DASHES: Record<Curve["split"], Dash> = { train: "dashed", validation: "solid", test: "dotted" };

export const hasEpochs = (curve: Curve) => curve.epoch !== null;
export const isThinned = (curve: Curve) => curve.total > curve.step.length;
/** Whether an epoch's number is enough to name a row. */
export const hasRowPerEpoch = (curve: Curve) => curve.epoch !== null && curve.x === null;

export function positionsOf(curve: Curve, axis: Axis): Column {
  const counter = counterOf(axis);
  if (counter !== null) return own(curve.counters, counter) ?? [];
  return (axis === "epoch" ? (curve.x ?? curve.epoch) : axis === "step" ? curve.step : curve.seconds) ?? [];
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

/** Epochs count from 0 here. Where the run's own logs count from 1, its number is given too. */
export const epochName = (epoch: number, curve?: Curve) =>
  `epoch ${formatCount(epoch)}${curve?.first_epoch ? ` (logged as ${formatCount(epoch + curve.first_epoch)})` : ""}`;

/** The steps of the window that ends at or after this step. */
export function windowAround(step: number, width: number): [first: number, last: number] {
  const number = Math.max(Math.ceil(step / width), step === 0 && width > 1 ? 1 : -Infinity);
  return [number === 1 && width > 1 ? 0 : (number - 1) * width + 1, number * width];
}

function rowNotes(curve: Curve, row: number): string[] {
  const [count = 1, nonfinite = 0, batchMean] = [curve.count?.[row], curve.nonfinite?.[row], curve.batch_mean?.[row]];
  const [low, high] = [curve.min?.[row], curve.max?.[row]];
  const notes = [];
  if (batchMean != null) notes.push(`as logged; mean of batches ${formatNumber(batchMean)}`);
  if (count > 1 && low != null)
    notes.push(`${formatNumber(low, 3)} to ${formatNumber(high, 3)} in ${plural(count, "point")}`);
  if (nonfinite > 0 && count > 1) notes.push(`${formatCount(nonfinite)} not finite`);
  if (curve.partial.includes(row)) notes.push("unfinished");
  return notes;
}

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

function placeOf(curve: Curve, row: number, axis: Axis): string {
  const [step, epoch] = [curve.step[row] as number, curve.epoch?.[row]];
  const isWindow = curve.basis === "window" && (curve.count?.[row] ?? 1) > 1;
  const steps = isWindow ? `steps ${formatCount(windowAround(step, curve.width)[0])} to` : "step";
  const [ofStep, ofEpoch] = [`${steps} ${formatCount(step)}`, epoch !== undefined && epochName(epoch, curve)];
  const parts = hasRowPerEpoch(curve) ? [ofEpoch, axis === "step" && ofStep] : [ofStep, ofEpoch && `in ${ofEpoch}`];
  const x = axis === "epoch" || axis === "step" ? null : positionsOf(curve, axis)[row];
  const place = [...parts, x != null && placeName(axis, x)].filter(Boolean).join(", ");
  return capitalized(place);
}

export function readRow(curve: Curve, row: number, axis: Axis, smoothed?: number | null): Readout {
  const notes = [smoothed != null && `smoothed ${formatNumber(smoothed)}`, ...rowNotes(curve, row)];
  const value = curve.value[row];
  return {
    place: placeOf(curve, row, axis),
    value: value == null ? "not finite" : formatNumber(value),
    note: notes.filter(Boolean).join(" · "),
  };
}

/** Where a moment of training lies on the axis. An epoch is drawn at its number, which stands for its middle. */
export function placeMoment(axis: Axis, { x, step, seconds }: Moment, curve: Curve): number | null {
  if (axis === "epoch") return x === null ? null : x - 0.5;
  return axis === "step" ? step : axis === "time" ? seconds : positionAt(curve, axis, step);
}

/** Where the training reached a step, for what has no place of its own on the axis. */
export function positionAt(curve: Curve, axis: Axis, step: number): number | null {
  const [steps, positions] = [curve.step, positionsOf(curve, axis)];
  const after = steps.findIndex((other) => other >= step);
  const [fromStep, toStep, from, to] = [steps[after - 1], steps[after], positions[after - 1], positions[after]];
  if (toStep == null || to == null) return null;
  return fromStep == null || from == null ? to : from + ((to - from) * (step - fromStep)) / (toStep - fromStep);
}
