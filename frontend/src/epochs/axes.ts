// The horizontal axes: the three that every training has, and any scalar that only rises.
import type { Axis as BuiltIn } from "../api/types";
import type { ChartModel } from "../chart/model";
import { formatCount, formatDuration, formatNumber } from "../text/format";

const PREFIX = "scalar:";

export type Axis = BuiltIn | `${typeof PREFIX}${string}`;

const LABELS: Record<string, string> = { epoch: "Epoch", step: "Step", time: "Elapsed time" };

export const counterAxis = (metric: string): Axis => `${PREFIX}${metric}`;

/** The scalar that the axis counts, if it is not a built-in one. */
export const counterOf = (axis: Axis) => (axis.startsWith(PREFIX) ? axis.slice(PREFIX.length) : null);

export const isAxis = (value: unknown): value is Axis =>
  typeof value === "string" && (Object.hasOwn(LABELS, value) || value.startsWith(PREFIX));

export const axisLabel = (axis: Axis) => counterOf(axis) ?? (LABELS[axis] as string);

/** For the middle of a sentence. */
export const axisName = (axis: Axis) => counterOf(axis) ?? axisLabel(axis).toLowerCase();

/** A scalar's axis has the same rows as the step's. */
export function axisRequest(axis: Axis): { axis: BuiltIn; counter?: string } {
  const counter = counterOf(axis);
  return counter === null ? { axis: axis as BuiltIn } : { axis: "step", counter };
}

export function xAxisOf(axis: Axis, log: boolean): Pick<ChartModel, "xLabel" | "xScale"> {
  if (log) return { xLabel: axis === "time" ? "Elapsed seconds" : axisLabel(axis), xScale: "log" };
  return { xLabel: axisLabel(axis), xScale: axis === "time" ? "seconds" : counterOf(axis) ? "linear" : "whole" };
}

/** As in "tokens 4,096". */
export const placeName = (axis: Axis, x: number) =>
  axis === "time" ? formatDuration(x) : `${axisName(axis)} ${Number.isInteger(x) ? formatCount(x) : formatNumber(x)}`;
