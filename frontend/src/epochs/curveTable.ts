import type { Table } from "../export/csv";
import { counterOf } from "./axes";
import type { ChartContext } from "./overlays";
import { smoothedValues } from "./overlays";
import { isThinned } from "./plotted";

const COLUMNS = ["epoch", "step", "seconds", "value", "batch_mean", "min", "max", "count", "nonfinite"] as const;

/** The rows that are in view, as they are drawn. */
export function curveTable({ plotted, smoothing, axis }: ChartContext, zoom: [number, number] | null): Table {
  const [from, to] = zoom ?? [-Infinity, Infinity];
  const counter = counterOf(axis);
  const rows = plotted.flatMap((one) => {
    const { curve, x } = one;
    const smoothed = smoothedValues(one, smoothing);
    const whole = { ...curve, min: curve.min ?? curve.value, max: curve.max ?? curve.value };
    const fallbacks: Record<string, number> = { count: 1, nonfinite: 0 };
    return one.rows.flatMap((row, index) => {
      if ((x[index] as number) < from || (x[index] as number) > to) return [];
      const cells = COLUMNS.map((column) => whole[column]?.[row] ?? fallbacks[column]);
      const more = [
        curve.partial.includes(row),
        curve.basis,
        isThinned(curve),
        ...(counter === null ? [] : [x[index]]),
      ];
      return [
        [curve.experiment, curve.split, curve.label, ...cells, ...more, ...(smoothing ? [smoothed?.[index]] : [])],
      ];
    });
  });
  const header = [
    "experiment",
    "split",
    "part",
    ...COLUMNS,
    "partial",
    "basis",
    "thinned",
    ...(counter === null ? [] : [counter]),
  ];
  return { header: smoothing ? [...header, "smoothed"] : header, rows };
}
