import type { BatchRequest } from "../api/backend";
import type { Batches } from "../api/types";
import type { ChartModel, Marker, Range, Readout } from "../chart/model";
import type { Table } from "../export/csv";
import { isLive } from "../state/data";
import { experimentColor } from "../state/selection";
import { formatCount, formatNumber, plural } from "../text/format";
import { INK } from "../ui/theme";

/** About two points for each pixel of a wide chart. */
const POINT_LIMIT = 3000;

/** The route includes the end of a range, where the next epoch's first batch lies. */
export const batchRequest = (id: string, axis: Batches["axis"], range: Range | null): BatchRequest => ({
  id,
  axis,
  limit: POINT_LIMIT,
  ...(range && { from: range[0], to: range[1] - Math.max(1e-9, Math.abs(range[1]) * 1e-15) }),
});

const VALUE_KINDS: Record<Batches["holds"], string> = {
  raw: "",
  running_mean:
    " Each is the epoch's running mean so far, which hides single batches; log every batch to recover them.",
  recovered: " Each is worked out from the running mean that was logged.",
};

export function describeBatches({ total, x, holds }: Batches): string {
  if (total === 0) return "No batch was logged in this range.";
  if (total === x.length) return `${total === 1 ? "" : "All "}${plural(total, "point")}.${VALUE_KINDS[holds]}`;
  const counted = Number.isFinite(total) ? `${formatCount(total)} points, thinned` : "Thinned";
  const remedy = isLive() ? "zoom in for every point" : "TensorBoard's Ensemble tab has every point";
  return `${counted} by min and max so that no spike is lost; ${remedy}.${VALUE_KINDS[holds]}`;
}

function readBatch({ axis, x, step, value }: Batches, index: number): Readout {
  const epoch = axis === "epoch" ? `, in epoch ${Math.floor(x[index] as number)}` : "";
  return {
    place: `Step ${formatCount(step[index])}${epoch}`,
    value: value[index] === null ? "not finite" : formatNumber(value[index]),
  };
}

/** `pointedX` is the batch to point out, in this chart and in those aligned with it. */
export function batchChart(
  batches: Batches,
  xRange: Range | null,
  logY: boolean,
  pointedX: number | undefined,
): ChartModel {
  const { x, value, metric, split, experiment } = batches;
  const look = { label: `${metric} · ${split}`, color: experimentColor(experiment) };
  const markers = x.flatMap((position, index): Marker[] => {
    const y = value[index] ?? null;
    if (y !== null && position !== pointedX) return [];
    const readout = readBatch(batches, index);
    const caption = position === pointedX ? `${readout.value} at step ${formatCount(batches.step[index])}` : undefined;
    return [{ ...look, shape: y === null ? "nonfinite" : "spike", x: position, y, readout, caption }];
  });
  return {
    title: `Batches of ${metric} in ${experiment}`,
    xLabel: batches.axis === "epoch" ? "Epoch" : "Step",
    xScale: batches.axis === "epoch" ? "linear" : "whole",
    xRange,
    isAligned: true,
    logY,
    ignoreOutliers: false,
    lines: [{ ...look, x, y: value, thin: x.length > 200, read: (index) => readBatch(batches, index) }],
    markers,
    rules: pointedX === undefined ? [] : [{ x: pointedX, label: "", color: INK.muted }],
    bands: [],
    spans: [],
  };
}

export const batchTable = ({ experiment, tag, axis, x, step, value, holds, total }: Batches): Table => ({
  header: ["experiment", "tag", "step", "epoch", "value", "kind", "thinned"],
  rows: x.map((position, index) => [
    experiment,
    tag,
    step[index],
    axis === "epoch" ? position : null,
    value[index],
    holds,
    total > x.length,
  ]),
});
