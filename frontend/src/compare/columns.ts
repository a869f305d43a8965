// The leaderboard's columns, and its rows as numbers: for experiments, or folded for groups.
import type { Curves, Experiment } from "../api/types";
import { own, unique } from "../collections";
import type { Table } from "../export/csv";
import { formatCount, formatDuration, formatNumber, formatSigned } from "../text/format";
import { byName } from "../text/match";
import type { Group } from "./groups";
import { type Entry, mainCurves, type Ranking, rankedSplit, valueAt } from "./ranking";
import { type Summary, summarize } from "./statistics";

export interface BoardColumn {
  /** Its name in links and downloads. */
  id: string;
  title: string;
  help?: string;
  value(entry: Entry): number | null;
  format(value: number): string;
  /** Whether the value is only a lower bound. */
  atLeast?(entry: Entry): boolean;
  /** Whether a missing value was logged, as NaN or infinity. */
  notFinite?(entry: Entry): boolean;
}

export interface BoardRow extends Group {
  /** Its place by best value; null without one. */
  place: number | null;
  cells: (Summary | null)[];
}

/** Counts are whole, but their mean over a group need not be. */
const formatTally = (value: number) =>
  Number.isInteger(value) || value >= 100 ? formatCount(value) : value.toFixed(1);

const SCORE_COLUMNS: BoardColumn[] = [
  { id: "best", title: "Best", value: (entry) => entry.best, format: formatNumber },
  { id: "best_epoch", title: "At epoch", value: (entry) => entry.bestEpoch, format: formatTally },
  {
    id: "last",
    title: "Last",
    value: (entry) => entry.last,
    format: formatNumber,
    notFinite: (entry) => entry.curve?.value.at(-1) === null,
  },
  {
    id: "gap",
    title: "Gap",
    help: "Validation minus train, at the best epoch",
    value: (entry) => entry.gap,
    format: (value) => formatSigned(value, 3),
  },
];

const COST_COLUMNS: BoardColumn[] = [
  { id: "epochs", title: "Epochs", value: (entry) => entry.experiment.epochs, format: formatTally },
  { id: "seconds", title: "Time", value: (entry) => entry.experiment.seconds, format: formatDuration },
  { id: "members", title: "Members", value: (entry) => entry.ensemble?.members ?? null, format: formatTally },
  {
    id: "params",
    title: "Params",
    value: (entry) => entry.ensemble?.params ?? null,
    format: formatCount,
    atLeast: (entry) => entry.ensemble?.at_least ?? false,
  },
];

function atBestEpoch(curves: Curves, experiments: Experiment[]): BoardColumn {
  const split = rankedSplit(curves, experiments);
  const byExperiment = mainCurves(curves, split);
  return {
    id: `${split} ${curves.metric} at best epoch`,
    title: split === "train" ? `train ${curves.metric}` : curves.metric,
    help: `The ${split} ${curves.metric} at the best epoch`,
    value: (entry) => valueAt(byExperiment.get(entry.experiment.name), entry.bestEpoch),
    format: formatNumber,
  };
}

function testColumn(name: string): BoardColumn {
  const title = /test/i.test(name) ? name : `test ${name}`;
  const value = (entry: Entry) => own(entry.experiment.finals, name) ?? null;
  return { id: title, title, help: "A test metric that was logged once", value, format: formatNumber };
}

export function boardColumns({ entries }: Ranking, extras: Curves[]): BoardColumn[] {
  const experiments = entries.map(({ experiment }) => experiment);
  return [
    ...SCORE_COLUMNS,
    ...extras.map((curves) => atBestEpoch(curves, experiments)),
    ...unique(experiments.flatMap(({ finals }) => Object.keys(finals))).map(testColumn),
    ...COST_COLUMNS,
  ];
}

/** A row for each group, in their order. An unfolded board is one whose groups each hold one experiment. */
export function boardRows(groups: Group[], columns: BoardColumn[]): BoardRow[] {
  return groups.map((group, index) => {
    // A group's figures are all over the same runs: those that have a best value, if any has.
    const counted = group.best ? group.entries.filter(({ best }) => best !== null) : group.entries;
    return {
      ...group,
      place: group.best && index + 1,
      cells: columns.map((column) => summarize(counted.map(column.value))),
    };
  });
}

export function sortRows(
  rows: BoardRow[],
  columns: BoardColumn[],
  sort: { column: string; descending: boolean },
): BoardRow[] {
  const sign = sort.descending ? -1 : 1;
  if (sort.column === "name") return rows.toSorted((a, b) => sign * byName(a.name, b.name));
  const index = columns.findIndex(({ id }) => id === sort.column);
  return rows.toSorted(({ cells: first }, { cells: second }) => {
    const [a, b] = [first[index], second[index]];
    return a && b ? sign * (a.mean - b.mean) : Number(!a) - Number(!b);
  });
}

export function boardTable(rows: BoardRow[], columns: BoardColumn[], folded: boolean): Table {
  const bounds = columns.filter((column) => rows.some((row) => row.entries.some((entry) => column.atLeast?.(entry))));
  const header = columns.flatMap(({ id }) => (folded ? [`${id}_mean`, `${id}_std`] : [id]));
  return {
    header: [...(folded ? ["group", "n"] : ["experiment"]), ...header, ...bounds.map(({ id }) => `${id}_at_least`)],
    rows: rows.map(({ name, best, cells, entries }) => [
      name,
      ...(folded ? [best?.n ?? 0] : []),
      ...cells.flatMap((cell) => (folded ? [cell?.mean, cell?.std] : [cell?.mean])),
      ...bounds.map((column) => entries.some((entry) => column.atLeast?.(entry))),
    ]),
  };
}
