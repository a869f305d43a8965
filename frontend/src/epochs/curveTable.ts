import type { Range } from "../chart/model";
import { smooth } from "../chart/smoothing";
import type { Table } from "../export/csv";
import { type Axis, counterOf } from "./axes";
import { type ChartContext, smoothedValues } from "./overlays";
import { isThinned, type Plotted } from "./plotted";
import type { Group } from "./repeats";

const COLUMNS = ["epoch", "step", "seconds", "value", "batch_mean", "min", "max", "count", "nonfinite"] as const;

/** Cells by their column, and `x`, the place on the chart. */
type Row = Record<string, Table["rows"][number][number]> & { x: number };

function curveRows(one: Plotted, smoothing: number): Row[] {
  const { curve, x } = one;
  const smoothed = smoothedValues(one, smoothing);
  const whole = { ...curve, min: curve.min ?? curve.value, max: curve.max ?? curve.value };
  const fallbacks: Record<string, number> = { count: 1, nonfinite: 0 };
  return one.rows.map((row, index) => ({
    ...Object.fromEntries(COLUMNS.map((column) => [column, whole[column]?.[row] ?? fallbacks[column]])),
    ...{ experiment: curve.experiment, split: curve.split, part: curve.label, partial: curve.partial.includes(row) },
    ...{ basis: curve.basis, thinned: isThinned(curve), smoothed: smoothed?.[index], x: x[index] as number },
  }));
}

function groupRows({ name, average, lines }: Group, axis: Axis, smoothing: number): Row[] {
  return lines.flatMap(({ split, by, points }) => {
    const values = points.map(({ value }) => value);
    const smoothed = smooth(values, smoothing);
    return points.map(({ x, at, value, band, runs }, index) => ({
      ...{ step: axis === "step" ? x : null, seconds: axis === "time" ? x : null, [by]: at, x },
      ...{ experiment: name, split, part: average, value, runs, band_low: band?.[0], band_high: band?.[1] },
      smoothed: smoothed[index],
    }));
  });
}

/** The rows that are in view, as they are drawn. There is a context for each metric on the chart. */
export function curveTable(contexts: ChartContext[], zoom: Range | null): Table {
  const [from, to] = zoom ?? [-Infinity, Infinity];
  const { axis, smoothing } = contexts[0] as ChartContext;
  const rows = contexts.flatMap(({ metric, plotted, groups }) =>
    [
      ...plotted.flatMap((one) => curveRows(one, smoothing)),
      ...groups.flatMap((one) => groupRows(one, axis, smoothing)),
    ]
      .filter(({ x }) => from <= x && x <= to)
      .map((row): Row => ({ ...row, metric })),
  );
  const columns = [
    ...(contexts.length > 1 ? ["metric"] : []),
    ...["experiment", "split", "part", ...COLUMNS, "partial", "basis", "thinned"],
    ...(contexts.some(({ groups }) => groups.length > 0) ? ["runs", "band_low", "band_high"] : []),
    ...(smoothing ? ["smoothed"] : []),
  ];
  const counter = counterOf(axis);
  const cells = rows.map((row) => [...columns.map((column) => row[column]), ...(counter === null ? [] : [row.x])]);
  if (counter === null) return { header: columns, rows: cells };
  return { header: [...columns, columns.includes(counter) ? axis : counter], rows: cells };
}
