import type { Curve } from "../api/types";
import type { Cell, Table } from "../export/csv";
import { hasEpochs } from "./plotted";

const COLUMNS = [
  "epoch",
  "step",
  "seconds",
  "value",
  "batch_mean",
  "min",
  "max",
  "count",
  "nonfinite",
  "partial",
] as const;

/** Unsmoothed, a row for each epoch. A curve without epochs gives the points that are drawn. */
export function curveTable(curves: Curve[]): Table {
  const rows = curves.flatMap((curve) => {
    const columns: Partial<Record<(typeof COLUMNS)[number], Cell[]>> = hasEpochs(curve) ? curve : (curve.by_step ?? {});
    const names = [curve.experiment, curve.split, curve.label];
    return (columns.value ?? []).map((_, row) => [...names, ...COLUMNS.map((column) => columns[column]?.[row])]);
  });
  return { header: ["experiment", "split", "part", ...COLUMNS], rows };
}
