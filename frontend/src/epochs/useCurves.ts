import { useMemo } from "preact/hooks";
import type { CurveRequest } from "../api/backend";
import type { Curve, Experiment, RunCurves } from "../api/types";
import { unique } from "../collections";
import { isLive, readCurves } from "../state/data";
import type { Resource } from "../state/resource";
import { useLatest } from "../ui/hooks";
import { type Axis, axisRequest } from "./axes";
import { type Framing, framingOf } from "./framing";
import { hasEpochs, isThinned } from "./plotted";
import * as state from "./state";

/** The most rows of a curve. Rounding keeps the request the same as runs are added. */
const rowLimit = (runs: number) => (runs <= 20 ? 1500 : runs <= 200 ? 400 : 100);
/** Thinned curves cannot be averaged, so where there are groups, this many times as many rows are asked for. */
const MORE_FOR_GROUPS = 10;

export interface Part {
  metric: string;
  curves: Curve[];
}

export interface ChartCurves {
  axis: Axis;
  /** The chart's own metric, and then the added ones. */
  parts: Part[];
  framing: Framing;
}

export interface MetricCurves {
  /** Of the chart's own metric. */
  runs: RunCurves[];
  charts: ChartCurves[];
  /** False while these are of an earlier request. */
  isCurrent: boolean;
}

/** Curves without epochs cannot share an epoch axis; they get a chart of their own, by step. */
const chartAxes = (axis: Axis): Axis[] => (axis === "epoch" ? ["epoch", "step"] : [axis]);

const curvesOn = (on: Axis, axis: Axis, runs: RunCurves[]) =>
  runs.flatMap(({ curves }) => curves).filter((curve) => axis !== "epoch" || hasEpochs(curve) === (on === "epoch"));

function requestFor(metric: string, experiments: Experiment[], axis: Axis): CurveRequest {
  const runs = experiments.filter(({ metrics }) => metrics.includes(metric)).map(({ name }) => name);
  const roles = (["rank", "replaced"] as const).filter(
    (role) => (role === "rank" ? state.showRanks : state.showReplaced).value,
  );
  const limit = rowLimit(runs.length) * (state.averagedAmong(experiments).length > 0 ? MORE_FOR_GROUPS : 1);
  return { metric, runs, ...axisRequest(axis), with: roles, limit };
}

/** All the metrics' curves. While they load it gives the last ones, on their own axis, less any unticked run. */
function useWholeCurves(metrics: string[], experiments: Map<string, Experiment>, axis: Axis, wanted: boolean) {
  const requests = wanted ? metrics.map((metric) => requestFor(metric, [...experiments.values()], axis)) : [];
  const answers = requests.map(readCurves);
  const isCurrent = wanted && answers.every(({ data }) => data);
  const fresh = useMemo(
    () => (isCurrent ? { axis, requests, answers } : undefined),
    [isCurrent, axis, ...answers.map(({ data }) => data)],
  );
  const held = useLatest(fresh);
  const latest = useMemo(() => {
    const parts = held?.requests.map((request, index) => ({
      request,
      runs: (held.answers[index]?.data ?? []).filter((run) => experiments.has(run.experiment)),
    }));
    return held && parts && { axis: held.axis, parts };
  }, [held, experiments]);
  return { latest, isCurrent, error: answers.find(({ error }) => error)?.error };
}

/** The curves of a chart's metrics, its own first. Those too long to send whole are asked for again when zoomed or smoothed. */
export function useCurves(
  metrics: [string, ...string[]],
  experiments: Map<string, Experiment>,
  axis: Axis,
  wanted: boolean,
): Resource<MetricCurves> {
  const { latest, isCurrent, error } = useWholeCurves(metrics, experiments, axis, wanted);
  const { axis: shown, parts } = latest ?? { axis, parts: [] };
  const axes = chartAxes(shown);
  const zooms = axes.map((on) => state.zoomOf(metrics[0], on));
  const showsAll = axes.map(
    (on) => state.logX.value || state.shownWhole.value.includes(state.chartName(metrics[0], on)),
  );
  const framed = useMemo(
    () =>
      axes.map((on, index) => {
        const curves = parts.map(({ runs }) => curvesOn(on, shown, runs));
        const long = curves.map((own) => unique(own.filter(isThinned).map(({ experiment }) => experiment)));
        return { on, long, framing: framingOf(curves.flat(), on, zooms[index] ?? null, showsAll[index] ?? false) };
      }),
    [latest, ...showsAll, ...zooms],
  );
  const smoothing = state.smoothing.value;
  // Each chart asks for its own range, since one may count epochs and the other steps.
  const details = framed.map(({ long, framing: { range } }) =>
    parts.map(({ request }, index): Resource<RunCurves[]> => {
      const runs = long[index] ?? [];
      const needsDetail = wanted && isLive() && runs.length > 0 && (range !== null || smoothing > 0);
      return needsDetail ? readCurves({ ...request, runs, from: range?.[0], to: range?.[1], smoothing }) : {};
    }),
  );
  const data = useMemo(() => {
    const charts = framed.map(({ on, framing }, chart) => ({
      axis: on,
      framing,
      parts: parts.map(({ request, runs }, index) => {
        const closer = new Map(details[chart]?.[index]?.data?.map((run) => [run.experiment, run]));
        const best = runs.map((run) => closer.get(run.experiment) ?? run);
        return { metric: request.metric, curves: curvesOn(on, shown, best) };
      }),
    }));
    const filled = charts.filter((chart) => chart.parts.some(({ curves }) => curves.length > 0));
    return parts[0] && { runs: parts[0].runs, charts: filled, isCurrent };
  }, [framed, isCurrent, ...details.flat().map((detail) => detail.data)]);
  return { data: wanted ? data : undefined, error: error ?? details.flat().find((detail) => detail.error)?.error };
}
