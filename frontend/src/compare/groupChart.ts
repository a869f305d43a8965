import type { Dash, Marks, Range, Rule } from "../chart/model";
import type { Table } from "../export/csv";
import { formatCount, formatNumber } from "../text/format";
import { groupColor } from "./colors";
import { divergedIn, type Group } from "./groups";
import type { MeanPoint } from "./meanCurve";
import { margin95, type Summary } from "./statistics";

export type BandKind = "std" | "interval" | "range";

export const BAND_NAMES: Record<BandKind, string> = {
  std: "± standard deviation",
  interval: "95% interval",
  range: "range",
};

/** Null for a single run, which has no spread. */
export function bandOf(summary: Summary, kind: BandKind): Range | null {
  if (summary.n < 2) return null;
  if (kind === "range") return [summary.min, summary.max];
  const reach = (kind === "std" ? summary.std : margin95(summary)) as number;
  return [summary.mean - reach, summary.mean + reach];
}

export interface MeanOfGroup {
  group: Group;
  points: MeanPoint[];
}

const MOST_CHANGES_MARKED = 4;

/** Marks each point from which a group's mean is over another number of runs. The tooltip has it where that is often. */
function changesOfN(points: MeanPoint[], color: string): Rule[] {
  const changes = points.filter(({ n }, index) => index > 0 && n !== points[index - 1]?.n);
  return changes.length > MOST_CHANGES_MARKED ? [] : changes.map(({ at, n }) => ({ x: at, label: `n = ${n}`, color }));
}

/** There are more runs than colours, so groups that share a colour differ in their dashes. */
export function dashOf(group: Group, drawn: Group[]): Dash {
  const alike = drawn.filter((other) => groupColor(other) === groupColor(group));
  return (["solid", "dashed"] as const)[alike.indexOf(group)] ?? "dotted";
}

export function groupMarks({ group, points }: MeanOfGroup, unit: string, kind: BandKind, dash: Dash): Partial<Marks> {
  const bands = points.map((point) => bandOf(point, kind));
  const look = { color: groupColor(group), owner: group.name, x: points.map(({ at }) => at) };
  const read = (index: number) => {
    const [{ at, mean, n }, band] = [points[index] as MeanPoint, bands[index]];
    const spread = band ? `, ${formatNumber(band[0])} to ${formatNumber(band[1])}` : "";
    return { place: `${unit} ${formatCount(at)}`, value: formatNumber(mean), note: `n = ${n}${spread}` };
  };
  return {
    lines: [
      { ...look, dash, label: group.name, y: points.map(({ mean }) => mean), read, diverged: divergedIn(group) > 0 },
    ],
    bands: bands.some(Boolean)
      ? [{ ...look, low: bands.map((band) => band?.[0] ?? null), high: bands.map((band) => band?.[1] ?? null) }]
      : [],
    rules: changesOfN(points, look.color),
  };
}

export const groupTable = (means: MeanOfGroup[], unit: string): Table => ({
  header: ["group", unit.toLowerCase(), "n", "mean", "std", "interval_low", "interval_high", "min", "max"],
  rows: means.flatMap(({ group, points }) =>
    points.map((summary) => {
      const { at, n, mean, std, min, max } = summary;
      return [group.name, at, n, mean, std, ...(bandOf(summary, "interval") ?? [null, null]), min, max];
    }),
  ),
});
