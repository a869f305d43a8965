// Each overlay adds one kind of mark to a metric's chart. To add a kind, write a function and list it in OVERLAYS.
import type { Curve, Experiment, Findings } from "../api/types";
import type { Line, Marker, Marks, Rule } from "../chart/model";
import { CROWD } from "../chart/shapes";
import { smooth } from "../chart/smoothing";
import { groupBy, present, unique } from "../collections";
import { phaseSpans } from "../optimizers/phases";
import { experimentColor } from "../state/selection";
import { formatCount, formatNumber } from "../text/format";
import { INK } from "../ui/theme";
import { batchesBehind, inspectBatch, inspectRow } from "./inspect";
import { curveLabel, hasEpochs, type Plotted, placeMoment, readRow, SPLIT_DASHES, valuesOf } from "./plotted";
import type { Axis } from "./state";

export interface ChartContext {
  metric: string;
  axis: Axis;
  smoothing: number;
  showBands: boolean;
  plotted: Plotted[];
  experiments: Map<string, Experiment>;
  findings: Map<string, Findings>;
}

export type Overlay = (context: ChartContext) => Partial<Marks>;

/** In a crowd, only this many spikes are marked: the largest. */
const CROWD_SPIKES = 40;

const identity = (curve: Curve) => ({
  label: curveLabel(curve),
  color: experimentColor(curve.experiment),
  owner: curve.experiment,
});
const mainOf = (plotted: Plotted[]) => plotted.filter(({ curve }) => curve.role === "main");
const isCrowded = ({ plotted }: ChartContext) => plotted.length > CROWD;

const lines: Overlay = ({ metric, axis, smoothing, plotted }) => {
  const siblings = groupBy(
    plotted.map(({ curve }) => curve),
    (curve) => curve.experiment,
  );
  const lineOf = ({ curve, x, rows, pick }: Plotted): Line => {
    const y = pick(valuesOf(curve));
    const smoothed = smoothing > 0 ? smooth(y, smoothing) : undefined;
    const target = batchesBehind(curve, siblings.get(curve.experiment) ?? []);
    return {
      ...identity(curve),
      x,
      y,
      smoothed,
      dash: SPLIT_DASHES[curve.split],
      thin: curve.role !== "main",
      ...(curve.role === "replaced" && { color: INK.muted }),
      read: (index) => readRow(curve, rows[index] as number, axis, smoothed?.[index]),
      open: target && ((index) => inspectRow(metric, curve, rows[index] as number, target)),
    };
  };
  return { lines: plotted.map(lineOf) };
};

const bands: Overlay = (context) => ({
  bands: mainOf(context.showBands && !isCrowded(context) ? context.plotted : [])
    .filter(({ curve }) => curve.count.some((count) => count > 1))
    .map(({ curve, x, pick }) => ({ ...identity(curve), x, low: pick(curve.min), high: pick(curve.max) })),
});

/** Marks on an epoch's own point: the best one, unfinished ones, and those with NaN or infinity. */
const epochMarks: Overlay = (context) => {
  const markers: Marker[] = [];
  for (const { curve, x, rows } of mainOf(context.plotted)) {
    const best = isCrowded(context) ? null : context.findings.get(curve.experiment)?.best;
    const values = valuesOf(curve);
    const isBroken = (row: number) => (hasEpochs(curve) ? (curve.nonfinite[row] ?? 0) > 0 : values[row] === null);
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
      const value = values[row] ?? null;
      if (isBroken(row)) add("nonfinite", null);
      if (curve.partial[row] && value !== null && !isCrowded(context)) add("partial", value);
      if (best?.split === curve.split && best.epoch === curve.epoch[row]) add("best", value);
    });
  }
  return { markers };
};

const spikes: Overlay = (context) => {
  const { metric, axis } = context;
  const markers = context.plotted.flatMap(({ curve }) =>
    curve.spikes.map((spike): Marker | null => {
      const x = axis === "epoch" ? spike.epoch : placeMoment(curve, axis, spike);
      const place = `Spike at step ${formatCount(spike.step)}${spike.epoch === null ? "" : `, in epoch ${spike.epoch}`}`;
      const readout = { place, value: formatNumber(spike.value) };
      const open = curve.batches ? () => inspectBatch(metric, curve, spike) : undefined;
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
  for (const { curve } of isCrowded(context) ? [] : mainOf(context.plotted)) {
    const experiment = context.experiments.get(curve.experiment);
    if (!experiment || done.has(experiment.name)) continue;
    done.add(experiment.name);
    const labelled = [
      ...experiment.iterations.map((start) => ({ ...start, label: `iteration ${start.iteration}` })),
      ...experiment.restarts.map((restart) => ({ ...restart, label: "restart" })),
    ];
    for (const moment of labelled) {
      const x = placeMoment(curve, context.axis, moment);
      if (x !== null)
        rules.set(`${x} ${moment.label}`, { x, label: moment.label, color: experimentColor(experiment.name) });
    }
  }
  return { rules: [...rules.values()] };
};

/** Runs that changed optimizer at different steps would only shade each other, so they get no shade. */
const phases: Overlay = ({ axis, plotted, experiments }) => {
  const each = [...groupBy(mainOf(plotted), ({ curve }) => curve.experiment)].map(([name, [first]]) =>
    first ? phaseSpans(experiments.get(name)?.phases ?? [], first.curve, axis) : [],
  );
  return { spans: unique(each.map((spans) => JSON.stringify(spans))).length === 1 ? each[0] : [] };
};

export const OVERLAYS: Overlay[] = [phases, lines, bands, epochMarks, spikes, moments];
