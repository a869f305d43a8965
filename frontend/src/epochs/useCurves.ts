import { useMemo } from "preact/hooks";
import type { CurveRequest } from "../api/backend";
import type { Curve, RunCurves } from "../api/types";
import { unique } from "../collections";
import { isLive, readCurves } from "../state/data";
import type { Resource } from "../state/resource";
import { useLatest } from "../ui/hooks";
import { type Axis, axisRequest } from "./axes";
import { type Framing, framingOf } from "./framing";
import { hasEpochs, isThinned } from "./plotted";
import * as state from "./state";

/** All the curves of a chart together get about this many rows. Rounding keeps the request the same as runs are added. */
const rowLimit = (runs: number) => (runs <= 20 ? 1500 : runs <= 200 ? 400 : 100);

export interface ChartCurves {
  axis: Axis;
  curves: Curve[];
  framing: Framing;
}

/** Curves without epochs cannot share an epoch axis; they get a chart of their own, by step. */
function byAxis(runs: RunCurves[], axis: Axis): [Axis, Curve[]][] {
  const all = runs.flatMap(({ curves }) => curves);
  if (axis !== "epoch") return [[axis, all]];
  return [
    ["epoch", all.filter(hasEpochs)],
    ["step", all.filter((curve) => !hasEpochs(curve))],
  ];
}

export interface MetricCurves {
  runs: RunCurves[];
  charts: ChartCurves[];
  /** False while these are of an earlier request. */
  isCurrent: boolean;
}

/** A metric's curves in these runs. Those too long to send whole are asked for again when zoomed or smoothed. */
export function useCurves(metric: string, runs: string[], axis: Axis, wanted: boolean): Resource<MetricCurves> {
  const roles = (["rank", "replaced"] as const).filter(
    (role) => (role === "rank" ? state.showRanks : state.showReplaced).value,
  );
  const request: CurveRequest = { metric, runs, ...axisRequest(axis), with: roles, limit: rowLimit(runs.length) };
  const whole = wanted ? readCurves(request) : {};
  const held = useLatest(whole.data);
  const latest = useMemo(() => {
    const chosen = new Set(runs);
    return held?.filter((run) => chosen.has(run.experiment));
  }, [held, runs]);
  const axes: Axis[] = axis === "epoch" ? ["epoch", "step"] : [axis];
  const zooms = axes.map((on) => state.zoomOf(metric, on));
  const showsAll = axes.map((on) => state.logX.value || state.shownWhole.value.includes(state.chartName(metric, on)));
  const framed = useMemo(
    () =>
      byAxis(latest ?? [], axis).map(([on, curves], index) => ({
        axis: on,
        curves,
        framing: framingOf(curves, on, zooms[index] ?? null, showsAll[index] ?? false),
      })),
    [latest, axis, ...showsAll, ...zooms],
  );
  const smoothing = state.smoothing.value;
  // Each chart asks for its own range, since one may count epochs and the other steps.
  const details = framed.map(({ curves, framing: { range } }) => {
    const long = unique(curves.filter(isThinned).map(({ experiment }) => experiment));
    const needsDetail = wanted && isLive() && long.length > 0 && (range !== null || smoothing > 0);
    return needsDetail ? readCurves({ ...request, runs: long, from: range?.[0], to: range?.[1], smoothing }) : {};
  });
  const isCurrent = whole.data !== undefined;
  const data = useMemo(() => {
    const charts = framed.map((chart, index) => {
      const closer = new Map(details[index]?.data?.map((run) => [run.experiment, run]));
      const shown = (latest ?? []).map((run) => closer.get(run.experiment) ?? run);
      return { ...chart, curves: byAxis(shown, axis)[index]?.[1] ?? [] };
    });
    return latest && { runs: latest, charts: charts.filter(({ curves }) => curves.length > 0), isCurrent };
  }, [framed, isCurrent, ...details.map((detail) => detail.data)]);
  return { data: wanted ? data : undefined, error: whole.error ?? details.find(({ error }) => error)?.error };
}
