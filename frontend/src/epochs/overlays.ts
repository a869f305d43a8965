// Each overlay adds one kind of mark to a metric's chart. To add a kind, write a function and list it in OVERLAYS.
import type { Column, Curve, Experiment, Findings, Goal, RunCurves } from "../api/types";
import { type Line, type Marker, type Marks, mergeMarks, type Rule, type Span } from "../chart/model";
import { CROWD } from "../chart/shapes";
import { smooth } from "../chart/smoothing";
import { groupBy, present, unique } from "../collections";
import { phaseSpans } from "../optimizers/phases";
import { experimentColor } from "../state/selection";
import { formatCount, formatNumber } from "../text/format";
import { INK } from "../ui/theme";
import { hasDiverged } from "./framing";
import { groupColor, groupMarks } from "./groupMarks";
import { batchesBehind, inspectBatch, inspectRow } from "./inspect";
import {
  curveLabel,
  epochName,
  hasRowPerEpoch,
  isThinned,
  type Plotted,
  placeMoment,
  plot,
  readRow,
  SPLIT_DASHES,
} from "./plotted";
import type { Group } from "./repeats";
import type { Axis } from "./state";

export interface ChartContext {
  metric: string;
  axis: Axis;
  smoothing: number;
  showBands: boolean;
  ignoreOutliers: boolean;
  /** The curves that have a line of their own. */
  plotted: Plotted[];
  groups: Group[];
  experiments: Map<string, Experiment>;
  /** Null where neither direction is better. */
  goal: Goal | null;
  runs: Map<string, RunCurves>;
}

export type Overlay = (context: ChartContext) => Partial<Marks>;

/** In a crowd, only this many spikes are marked: the largest. */
const CROWD_SPIKES = 40;

/** With more groups, their bands are as faint as any, or they would hide the lines. */
const MOST_STRONG_GROUPS = 4;

/** More labels than this would only cover each other. */
const MOST_LABELLED_RESTARTS = 6;

export const findingsOf = ({ goal, runs }: Pick<ChartContext, "goal" | "runs">, name: string): Findings | undefined =>
  goal ? runs.get(name)?.findings[goal] : undefined;

/** A thinned curve lacks most of what its average is over, so only the server can smooth it. */
export function smoothedValues({ curve, pick }: Plotted, weight: number): Column | undefined {
  if (weight === 0) return undefined;
  return curve.smoothed ? pick(curve.smoothed) : isThinned(curve) ? undefined : smooth(pick(curve.value), weight);
}

const identity = (curve: Curve) => ({
  label: curveLabel(curve),
  color: experimentColor(curve.experiment),
  owner: curve.experiment,
});
const mainOf = (plotted: Plotted[]) => plotted.filter(({ curve }) => curve.role === "main");
const isCrowded = ({ plotted }: ChartContext) => plotted.length > CROWD;

const lines: Overlay = ({ metric, axis, smoothing, plotted, experiments, goal, ignoreOutliers }) => {
  const siblings = groupBy(
    plotted.map(({ curve }) => curve),
    (curve) => curve.experiment,
  );
  const lineOf = (one: Plotted): Line => {
    const { curve, x, rows, pick } = one;
    const [y, smoothed] = [pick(curve.value), smoothedValues(one, smoothing)];
    const target = batchesBehind(curve, siblings.get(curve.experiment) ?? []);
    return {
      ...identity(curve),
      x,
      y,
      smoothed,
      dash: SPLIT_DASHES[curve.split],
      thin: curve.role !== "main",
      diverged: ignoreOutliers && hasDiverged(curve, experiments, goal),
      ...(curve.role === "replaced" && { color: INK.muted }),
      read: (index) => readRow(curve, rows[index] as number, axis, smoothed?.[index]),
      open: target && ((index) => inspectRow(metric, curve, rows[index] as number, target)),
    };
  };
  return { lines: plotted.map(lineOf) };
};

const bands: Overlay = (context) => ({
  bands: mainOf(context.showBands && !isCrowded(context) ? context.plotted : [])
    .filter(({ curve }) => curve.count !== null)
    .map(({ curve, x, pick }) => ({
      ...identity(curve),
      x,
      low: pick(curve.min ?? []),
      high: pick(curve.max ?? []),
      meaning: "lowest to highest batch",
    })),
});

/** Marks on a row's own point: the best one, unfinished ones, and those with NaN or infinity. */
const rowMarks: Overlay = (context) => {
  const markers: Marker[] = [];
  for (const { curve, x, rows } of mainOf(context.plotted)) {
    const best = isCrowded(context) ? null : findingsOf(context, curve.experiment)?.best;
    const isBest = (row: number) =>
      best?.split === curve.split &&
      (best.basis === "epoch"
        ? hasRowPerEpoch(curve) && best.epoch === curve.epoch?.[row]
        : best.step === curve.step[row]);
    rows.forEach((row, index) => {
      const add = (shape: Marker["shape"], y: number | null) =>
        markers.push({
          ...identity(curve),
          shape,
          x: x[index] as number,
          y,
          readout: readRow(curve, row, context.axis),
          open: curve.batches ? () => inspectRow(context.metric, curve, row) : undefined,
        });
      const value = curve.value[row] ?? null;
      if (curve.nonfinite?.[row]) add("nonfinite", null);
      if (curve.partial.includes(row) && value !== null && !isCrowded(context)) add("partial", value);
      if (isBest(row)) add("best", value);
    });
  }
  return { markers };
};

const spikes: Overlay = (context) => {
  const { metric, axis } = context;
  const markers = context.plotted.flatMap(({ curve }) =>
    curve.spikes.map((spike): Marker | null => {
      const epoch = spike.x === null ? null : Math.floor(spike.x);
      const x = axis === "epoch" && hasRowPerEpoch(curve) ? epoch : placeMoment(axis, spike, curve);
      const place = `Spike at step ${formatCount(spike.logged_step)}${epoch === null ? "" : `, in ${epochName(epoch, curve)}`}`;
      const readout = { place, value: formatNumber(spike.value) };
      const open = curve.batches ? () => inspectBatch(metric, curve, epoch, spike.step, spike.logged_step) : undefined;
      return x === null ? null : { ...identity(curve), shape: "spike", x, y: spike.value, readout, open };
    }),
  );
  const largestFirst = markers.filter(present).sort((a, b) => Math.abs(b.y ?? 0) - Math.abs(a.y ?? 0));
  return { markers: isCrowded(context) ? largestFirst.slice(0, CROWD_SPIKES) : largestFirst };
};

/** Restarts, and the start of each AdaNet iteration. */
const moments: Overlay = (context) => {
  const rules = new Map<string, Rule>();
  const done = new Set<string>();
  for (const { curve } of mainOf(context.plotted)) {
    const experiment = context.experiments.get(curve.experiment);
    if (!experiment || done.has(experiment.name)) continue;
    done.add(experiment.name);
    const labelled = [
      ...experiment.iterations.map((start) => ({ ...start, label: `iteration ${start.iteration}` })),
      ...experiment.restarts.map((restart) => ({
        ...restart,
        label: experiment.restarts.length > MOST_LABELLED_RESTARTS ? "" : "restart",
      })),
    ];
    for (const moment of labelled) {
      const x = placeMoment(context.axis, moment, curve);
      const look = { label: moment.label, color: experimentColor(experiment.name), owner: experiment.name };
      if (x !== null) rules.set(`${x} ${moment.label}`, { x, ...look });
    }
  }
  return { rules: [...rules.values()] };
};

/** Steps that a killed job never wrote. The line across them joins its ends and shows nothing. */
const gaps: Overlay = (context) => {
  const spans = [
    ...groupBy(isCrowded(context) ? [] : mainOf(context.plotted), ({ curve }) => curve.experiment),
  ].flatMap(([name, [first]]) =>
    (context.experiments.get(name)?.restarts ?? []).flatMap((restart): Span[] => {
      const lostAfter = restart.lost_after;
      if (lostAfter === null || !first) return [];
      const before = first.rows.findLastIndex((row) => (first.curve.step[row] as number) <= lostAfter);
      const [from, to] = [
        context.axis === "step" ? lostAfter : first.x[before],
        placeMoment(context.axis, restart, first.curve),
      ];
      return from == null || to === null ? [] : [{ from, to, color: INK.danger, label: "lost" }];
    }),
  );
  return { spans };
};

/** Each final result stands at the end of its run's curves. */
const finals: Overlay = (context) => ({
  markers: [...groupBy(isCrowded(context) ? [] : mainOf(context.plotted), ({ curve }) => curve.experiment)].flatMap(
    ([name, own]) => {
      const x = Math.max(...own.map((one) => one.x.at(-1) ?? -Infinity));
      return (Number.isFinite(x) ? (context.runs.get(name)?.finals ?? []) : []).map(
        ({ tag, value }): Marker => ({
          ...{ label: `${name} · ${tag}`, color: experimentColor(name), owner: name, shape: "final", x, y: value },
          readout: { place: "After training", value: value === null ? "not finite" : formatNumber(value) },
        }),
      );
    },
  ),
});

/** Runs that changed optimizer at different steps would only shade each other, so they get no shade. */
const phases: Overlay = ({ axis, plotted, experiments }) => {
  const each = [...groupBy(mainOf(plotted), ({ curve }) => curve.experiment)].map(([name, [first]]) =>
    first ? phaseSpans(experiments.get(name)?.phases ?? [], first.curve, axis) : [],
  );
  return { spans: unique(each.map((spans) => JSON.stringify(spans))).length === 1 ? each[0] : [] };
};

const groups: Overlay = ({ groups: all, axis, smoothing }) => {
  const marks = mergeMarks(all.map((group) => groupMarks(group, axis, smoothing)));
  if (marks.lines.length > CROWD) return { lines: marks.lines };
  return { ...marks, bands: marks.bands.map((band) => ({ ...band, strong: all.length <= MOST_STRONG_GROUPS })) };
};

/** An average hides what befell single runs, so those marks stay, in their group's colour. */
const withMembers =
  (overlay: Overlay): Overlay =>
  (context) => {
    const members = context.groups.flatMap(({ curves }) => curves.map((curve) => plot(curve, context.axis)));
    const looks = new Map(
      context.groups.flatMap((group) => {
        const look = { color: groupColor(group), owner: group.name };
        return group.members.map((name) => [name, look] as const);
      }),
    );
    const inGroup = <Mark extends { owner?: string }>(mark: Mark) => ({ ...mark, ...looks.get(mark.owner ?? "") });
    const marks = overlay({ ...context, plotted: [...context.plotted, ...members] });
    return { ...marks, markers: marks.markers?.map(inGroup), rules: marks.rules?.map(inGroup) };
  };

/** All that a metric brings to another one's chart. */
export const LINES: Overlay[] = [lines, groups];

export const OVERLAYS: Overlay[] = [
  withMembers(phases),
  gaps,
  ...LINES,
  bands,
  rowMarks,
  finals,
  withMembers(spikes),
  withMembers(moments),
];
