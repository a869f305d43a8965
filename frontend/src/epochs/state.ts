import { signal } from "@preact/signals";
import type { Experiment, Metric, Split } from "../api/types";
import type { Range } from "../chart/model";
import { unique } from "../collections";
import { readOverview } from "../state/data";
import { linked } from "../state/link";
import { openView } from "../state/navigation";
import { selectOnly } from "../state/selection";
import { isFlag, isNumber, isRange, isText, listOf, oneOf, orNull, shaped } from "../state/shapes";
import { type Axis, counterOf, isAxis } from "./axes";
import { repeatsAmong, usualDrawing } from "./repeats";

export type { Axis };

/** Null until the user picks one. */
export const axis = linked("axis", null, orNull(isAxis));
export const logX = linked("logX", false, isFlag);

/** The rising scalars that any of these runs logged. */
export function countersOf(experiments: Experiment[]): string[] {
  const isLogged = ({ name }: Metric) => experiments.some(({ metrics }) => metrics.includes(name));
  return (readOverview().data?.metrics ?? []).filter((one) => one.rises && isLogged(one)).map(({ name }) => name);
}

/** By epoch, unless that would say little about every one of the runs. A scalar that none of them has is passed over. */
export function axisFor(experiments: Experiment[]): Axis {
  const counter = axis.value && counterOf(axis.value);
  if (axis.value && (counter === null || countersOf(experiments).includes(counter))) return axis.value;
  return experiments.some((experiment) => experiment.axis === "epoch") ? "epoch" : "step";
}

/** The experiment whose reading is explained. */
export const explained = linked("explain", null, orNull(isText));
export const smoothing = linked("smoothing", 0, (value): value is number => isNumber(value) && value >= 0 && value < 1);
export const ignoreOutliers = linked("robust", true, isFlag);
export const showBands = linked("bands", true, isFlag);
/** How the folds and seeds of a group are drawn. Null until the user picks. */
export const repeats = linked("repeats", null, orNull(oneOf("mean", "median", "each")));
/** The groups that show their members all the same. */
export const openedGroups = linked("opened", [], listOf(isText));
export const drawingOf = (experiments: Experiment[]) => repeats.value ?? usualDrawing(experiments);

/** The groups that are drawn as one curve, with their members. */
export const averagedAmong = (experiments: Experiment[]) =>
  drawingOf(experiments) === "each"
    ? []
    : repeatsAmong(experiments).filter(([name]) => !openedGroups.value.includes(name));

export const showRanks = linked("ranks", false, isFlag);
export const showReplaced = linked("replaced", false, isFlag);
export const runFilter = linked("runFilter", "", isText);
export const metricFilter = linked("metrics", "", isText);

// Lists of metrics.
export const pinned = linked("pinned", [], listOf(isText));
export const logScaled = linked("log", [], listOf(isText));
/** Those that stay linear although their runs differ widely. */
export const linear = linked("linear", [], listOf(isText));
export const widened = linked("wide", [], listOf(isText));

/** A metric may have a chart by epoch, and one by step beside it. */
export const chartName = (metric: string, on: Axis) => (on === "epoch" ? metric : `${metric} by ${on}`);
/** The charts that are shown to the end of their longest run. */
export const shownWhole = linked("whole", [], listOf(isText));

interface Addition {
  to: string;
  metric: string;
}

const additions = linked("with", [], listOf(shaped<Addition>({ to: isText, metric: isText })));

/** The metrics that the user has put on this one's chart. */
export const addedTo = (chart: string) =>
  unique(additions.value.filter(({ to, metric }) => to === chart && metric !== to).map(({ metric }) => metric));

export function setAdded(chart: string, metrics: string[]): void {
  const others = additions.value.filter(({ to }) => to !== chart);
  additions.value = [...others, ...metrics.map((metric) => ({ to: chart, metric }))];
}

interface Zoom {
  metric: string;
  axis: string;
  range: Range;
}

const zooms = linked("zoom", [], listOf(shaped<Zoom>({ metric: isText, axis: isText, range: isRange })));

export const zoomOf = (metric: string, on: Axis) =>
  zooms.value.find((zoom) => zoom.metric === metric && zoom.axis === on)?.range ?? null;

export function setZoom(metric: string, on: Axis, range: Range | null): void {
  const others = zooms.value.filter((zoom) => zoom.metric !== metric || zoom.axis !== on);
  zooms.value = range ? [...others, { metric, axis: on, range }] : others;
}

/** The curve whose batches are open. */
export interface Inspection {
  metric: string;
  experiment: string;
  split: Split;
  /** The rank or replaced attempt; null for the curve itself. */
  label: string | null;
  /** Whether the batches go by step, as they do behind a window, and not by epoch. */
  byStep?: boolean;
  /** In the batches' `x`, up to but not including its end; null for all of them. */
  range: Range | null;
  /** A batch to point out. */
  step: number | null;
}

export const inspection = linked(
  "batches",
  null,
  orNull(
    shaped<Inspection>({
      metric: isText,
      experiment: isText,
      split: oneOf("train", "validation", "test"),
      label: orNull(isText),
      byStep: (value): value is boolean | undefined => value === undefined || isFlag(value),
      range: orNull(isRange),
      step: orNull(isNumber),
    }),
  ),
);

/** A metric's chart to bring into view, once its curves are there, and a batch of its only run to point out. */
export interface Sought {
  metric: string;
  batch?: "spike" | "nonfinite";
}

export const sought = signal<Sought | null>(null);

/** Goes to the Epochs view, with only these experiments. */
export function showEvidence(experiments: string[], what: Sought | null): void {
  openView("epochs", () => {
    selectOnly(experiments);
    runFilter.value = "";
    metricFilter.value = "";
    inspection.value = null;
    sought.value = what;
  });
}

export const showCurvesOf = (experiments: string[]) => showEvidence(experiments, null);
