// The leaderboard's columns, and its rows as numbers: for experiments, or folded for groups.
import type { Experiment, Metric, Split } from "../api/types";
import { own, unique } from "../collections";
import type { Table } from "../export/csv";
import { formatCount, formatDuration, formatNumber, formatSigned } from "../text/format";
import { byName } from "../text/match";
import { divergedIn, failedIn, type Group } from "./groups";
import { bySetting, type Value } from "./hparams";
import type { Entry, Ranking } from "./ranking";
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

export const HPARAM_COLUMN = "hparams.";
const FIRST_HPARAMS = 6;

/** Those that the user chose, or else the ones that mattered most, and then the seeds. */
export function shownHparams(
  { varying, sweeps }: Pick<Ranking, "varying" | "sweeps">,
  chosen: string[] | null,
): string[] {
  if (chosen) return varying.filter((name) => chosen.includes(name));
  const telling = sweeps.flatMap(({ effects }) => effects.flatMap(({ names }) => names));
  return unique([...telling, ...varying])
    .filter((name) => varying.includes(name))
    .slice(0, FIRST_HPARAMS);
}

/** The different values in a row. A run that logged no hyperparameters has no say. */
export const valuesIn = ({ entries }: Group, name: string): Value[] =>
  unique(entries.map(({ experiment }) => own(experiment.hparams, name))).filter((value) => value !== undefined);

export function sharedValue(group: Group, name: string): Value {
  const values = valuesIn(group, name);
  return values.length === 1 ? values[0] : undefined;
}

/** Counts are whole, but their mean over a group need not be. */
const formatTally = (value: number) =>
  Number.isInteger(value) || value >= 100 ? formatCount(value) : value.toFixed(1);

const SCORE_COLUMNS: BoardColumn[] = [
  { id: "best", title: "Best", value: (entry) => entry.best, format: formatNumber },
  { id: "best_epoch", title: "At epoch", value: (entry) => entry.best_epoch, format: formatTally },
  {
    id: "best_logged_epoch",
    title: "Logged as",
    help: "Epochs count from 0 here. This is the same epoch as the run's own logs number it",
    value: (entry) => entry.logged_epoch,
    format: formatTally,
  },
  { id: "best_step", title: "At step", value: (entry) => entry.best_step, format: formatTally },
  {
    id: "last",
    title: "Last",
    value: (entry) => entry.last,
    format: formatNumber,
    notFinite: (entry) => entry.ends_nonfinite,
  },
  {
    id: "gap",
    title: "Gap",
    help: "The best value less training's mean since the evaluation before",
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

const MOST_FINAL_COLUMNS = 6;
const MOST_TEST_COLUMNS = 3;

const besideTheBest = (metric: string, split: Split, source: "also" | "tested"): BoardColumn => ({
  id: `${split} ${metric} at best`,
  title: split === "validation" ? metric : `${split} ${metric}${split === "test" ? " at best" : ""}`,
  help: `The ${split} ${metric} where the best was`,
  value: (entry) => own(entry[source], metric) ?? null,
  format: formatNumber,
});

const finalResult = (tag: string): BoardColumn => ({
  id: `final ${tag}`,
  title: `final ${tag}`,
  help: "Logged after training",
  value: (entry) => own(entry.experiment.finals, tag) ?? null,
  format: formatNumber,
});

/** Those that are ticked until the user chooses: the first score that most runs have, and the first final results. */
export function usualExtras(others: Metric[], runs: Experiment[]): Metric[] {
  const isCommon = (name: string) => 2 * runs.filter((run) => run.metrics.includes(name)).length >= runs.length;
  const score = others.find(({ name, goal }) => goal && isCommon(name));
  const finals = others.filter(({ final_tags: tags }) => tags.length > 0).slice(0, MOST_FINAL_COLUMNS);
  return others.filter((metric) => metric === score || finals.includes(metric));
}

/**
 * Those that would be empty are left out, and so is the step where the epoch says the same. Each of `extras` has at
 * least one column. The ranking's own metric may be among them, for its final results.
 */
export function boardColumns({ entries, also }: Ranking, extras: Metric[]): BoardColumn[] {
  const needsSteps = entries.some(
    ({ best, best_epoch: epoch, experiment }) => best !== null && (epoch === null || experiment.axis === "step"),
  );
  const isFilled = (column: BoardColumn) =>
    column.id === "best" || entries.some((entry) => column.value(entry) !== null || column.notFinite?.(entry));
  const ofExtras = extras.flatMap(({ name, final_tags: tags }) => {
    const split = own(also, name);
    const beside = split ? [besideTheBest(name, split, "also")] : [];
    const filled = [...beside, besideTheBest(name, "test", "tested"), ...tags.map(finalResult)].filter(isFilled);
    return filled.length > 0 ? filled : beside;
  });
  const tested = unique(entries.flatMap((entry) => Object.keys(entry.tested))).slice(0, MOST_TEST_COLUMNS);
  const columns = [
    ...SCORE_COLUMNS.filter((column) => (column.id !== "best_step" || needsSteps) && isFilled(column)),
    ...tested.map((name) => besideTheBest(name, "test", "tested")),
    ...ofExtras,
    ...COST_COLUMNS.filter(isFilled),
  ];
  return [...new Map(columns.map((column) => [column.id, column])).values()];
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
  if (sort.column.startsWith(HPARAM_COLUMN)) {
    const values = new Map(rows.map((row) => [row, sharedValue(row, sort.column.slice(HPARAM_COLUMN.length))]));
    return rows.toSorted((first, second) => {
      const [a, b] = [values.get(first), values.get(second)];
      return (a === undefined || b === undefined ? 1 : sign) * bySetting(a, b);
    });
  }
  const index = columns.findIndex(({ id }) => id === sort.column);
  return rows.toSorted(({ cells: first }, { cells: second }) => {
    const [a, b] = [first[index], second[index]];
    return a && b ? sign * (a.mean - b.mean) : Number(!a) - Number(!b);
  });
}

export function boardTable(rows: BoardRow[], columns: BoardColumn[], folded: boolean, varying: string[] = []): Table {
  const hparams = varying.filter((name) => rows.some((row) => sharedValue(row, name) !== undefined));
  const bounds = columns.filter((column) => rows.some((row) => row.entries.some((entry) => column.atLeast?.(entry))));
  const saved = !folded && rows.some(({ entries }) => entries[0]?.checkpoint);
  const hasStatus = !folded && rows.some(({ entries }) => entries[0]?.experiment.status);
  const header = columns.flatMap(({ id }) => (folded ? [`${id}_mean`, `${id}_std`] : [id]));
  return {
    header: [
      ...(folded ? ["group", "n"] : ["experiment"]),
      ...header,
      ...bounds.map(({ id }) => `${id}_at_least`),
      ...(saved ? ["checkpoint"] : []),
      ...(hasStatus ? ["status", "progress"] : []),
      ...(folded ? ["failed", "diverged"] : []),
      ...hparams.map((name) => HPARAM_COLUMN + name),
    ],
    rows: rows.map((row) => [
      row.name,
      ...(folded ? [row.best?.n ?? 0] : []),
      ...row.cells.flatMap((cell) => (folded ? [cell?.mean, cell?.std] : [cell?.mean])),
      ...bounds.map((column) => row.entries.some((entry) => column.atLeast?.(entry))),
      ...(saved ? [row.entries[0]?.checkpoint] : []),
      ...(hasStatus ? [row.entries[0]?.experiment.status, row.entries[0]?.experiment.progress] : []),
      ...(folded ? [failedIn(row), divergedIn(row)] : []),
      ...hparams.map((name) => sharedValue(row, name)),
    ]),
  };
}
