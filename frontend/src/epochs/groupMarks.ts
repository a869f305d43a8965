// What a group of repeats puts on a chart.
import { type Band, type Line, type Marks, mergeMarks, type Readout, type Rule } from "../chart/model";
import { smooth } from "../chart/smoothing";
import { toggled } from "../collections";
import { earliestColorNumber } from "../state/selection";
import { formatNumber, plural } from "../text/format";
import { seriesColor } from "../ui/theme";
import { type Axis, placeName } from "./axes";
import { capitalized, SPLIT_DASHES } from "./plotted";
import { type Group, type GroupPoint, SPREADS } from "./repeats";
import { openedGroups } from "./state";

const MOST_CHANGES_MARKED = 4;

export const groupColor = ({ members }: Pick<Group, "members">) => seriesColor(earliestColorNumber(members));

export function toggleGroup(name: string): void {
  openedGroups.value = toggled(openedGroups.value, name);
}

/** An average jumps where a run ends early, so that is marked, as in Compare. The tooltip has it where that is often. */
function changesOfCount(group: Group): Rule[] {
  const { points = [] } = group.lines.find(({ split }) => split === "validation") ?? group.lines[0] ?? {};
  const changes = points.filter(({ runs }, index) => index > 0 && runs !== points[index - 1]?.runs);
  const look = { color: groupColor(group), owner: group.name };
  return changes.length > MOST_CHANGES_MARKED
    ? []
    : changes.map(({ x, runs }) => ({ ...look, x, label: `n = ${runs}` }));
}

export function groupMarks(group: Group, axis: Axis, smoothing: number): Marks {
  const { name, average } = group;
  const parts = group.lines.map(({ split, by, points }) => {
    const look = { color: groupColor(group), owner: name, x: points.map(({ x }) => x) };
    const y = points.map(({ value }) => value);
    const smoothed = smoothing ? smooth(y, smoothing) : undefined;
    const read = (index: number): Readout => {
      const { x, at, value, band, runs } = points[index] as GroupPoint;
      const notes = [
        smoothed && `smoothed ${formatNumber(smoothed[index])}`,
        `${average} of ${plural(runs, "run")}`,
        band?.map((edge) => formatNumber(edge, 3)).join(" to "),
      ];
      const place = [placeName(by, at), ...(axis === by ? [] : [placeName(axis, x)])].join(", ");
      return { place: capitalized(place), value: formatNumber(value), note: notes.filter(Boolean).join(" · ") };
    };
    const line: Line = {
      ...{ ...look, label: `${name} · ${split}`, y, smoothed, dash: SPLIT_DASHES[split], read },
      ...{ members: group.members, open: () => toggleGroup(name), openHint: "Click to see each run" },
    };
    const edge = (side: 0 | 1) => points.map(({ band }) => band?.[side] ?? null);
    const meaning = `${average} of runs, ${SPREADS[average]}`;
    const band: Band = { ...look, low: edge(0), high: edge(1), meaning };
    return { lines: [line], bands: [band] };
  });
  return mergeMarks([...parts, { rules: changesOfCount(group) }]);
}
