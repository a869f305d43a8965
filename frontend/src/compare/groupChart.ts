import type { Dash, Marks, Range, Rule } from "../chart/model";
import type { Table } from "../export/csv";
import { formatNumber } from "../text/format";
import { groupColor } from "./colors";
import { type Group, type GroupEpoch, groupEpochs } from "./groups";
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

/** Marks each epoch from which a group's mean is over another number of runs. */
function changesOfN(epochs: GroupEpoch[], color: string): Rule[] {
  return epochs.flatMap(({ epoch, n }, index) =>
    index > 0 && n !== epochs[index - 1]?.n ? [{ x: epoch, label: `n = ${n}`, color }] : [],
  );
}

/** There are more runs than colours, so groups that share a colour differ in their dashes. */
export function dashOf(group: Group, drawn: Group[]): Dash {
  const alike = drawn.filter((other) => groupColor(other) === groupColor(group));
  return (["solid", "dashed"] as const)[alike.indexOf(group)] ?? "dotted";
}

export function groupMarks(group: Group, kind: BandKind, dash: Dash): Partial<Marks> {
  const epochs = groupEpochs(group.entries);
  const bands = epochs.map((epoch) => bandOf(epoch, kind));
  const look = { color: groupColor(group), owner: group.name, x: epochs.map(({ epoch }) => epoch) };
  const read = (index: number) => {
    const [{ epoch, mean, n }, band] = [epochs[index] as GroupEpoch, bands[index]];
    const spread = band ? `, ${formatNumber(band[0])} to ${formatNumber(band[1])}` : "";
    return { place: `Epoch ${epoch}`, value: formatNumber(mean), note: `n = ${n}${spread}` };
  };
  return {
    lines: [{ ...look, dash, label: group.name, y: epochs.map(({ mean }) => mean), read }],
    bands: bands.some(Boolean)
      ? [{ ...look, low: bands.map((band) => band?.[0] ?? null), high: bands.map((band) => band?.[1] ?? null) }]
      : [],
    rules: changesOfN(epochs, look.color),
  };
}

export const groupTable = (groups: Group[]): Table => ({
  header: ["group", "epoch", "n", "mean", "std", "interval_low", "interval_high", "min", "max"],
  rows: groups.flatMap(({ name, entries }) =>
    groupEpochs(entries).map((summary) => {
      const { epoch, n, mean, std, min, max } = summary;
      return [name, epoch, n, mean, std, ...(bandOf(summary, "interval") ?? [null, null]), min, max];
    }),
  ),
});
