import { useMemo } from "preact/hooks";
import type { CurveRequest } from "../api/backend";
import type { Axis, RunCurves } from "../api/types";
import { isLive, readCurves } from "../state/data";
import type { Resource } from "../state/resource";
import { useLatest } from "../ui/hooks";
import { isThinned } from "./plotted";
import * as state from "./state";

/** All the curves of a chart together get about this many rows. Rounding keeps the request the same as runs are added. */
const rowLimit = (runs: number) => (runs <= 20 ? 1500 : runs <= 200 ? 400 : 100);

/** A metric's curves in these runs. Those too long to send whole are asked for again when zoomed or smoothed. */
export function useCurves(metric: string, runs: string[], axis: Axis, wanted: boolean): Resource<RunCurves[]> {
  const roles = (["rank", "replaced"] as const).filter(
    (role) => (role === "rank" ? state.showRanks : state.showReplaced).value,
  );
  const request: CurveRequest = { metric, runs, axis, with: roles, limit: rowLimit(runs.length) };
  const whole = wanted ? readCurves(request) : {};
  const latest = useLatest(whole.data);
  const long = (latest ?? []).filter(({ curves }) => curves.some(isThinned)).map(({ experiment }) => experiment);
  const [zoom, smoothing] = [state.zoomOf(metric, axis), state.smoothing.value];
  const needsDetail = wanted && isLive() && long.length > 0 && (zoom !== null || smoothing > 0);
  const detail = needsDetail ? readCurves({ ...request, runs: long, from: zoom?.[0], to: zoom?.[1], smoothing }) : {};
  const data = useMemo(() => {
    const [chosen, closer] = [new Set(runs), new Map(detail.data?.map((run) => [run.experiment, run]))];
    return latest?.filter((run) => chosen.has(run.experiment)).map((run) => closer.get(run.experiment) ?? run);
  }, [latest, detail.data, runs]);
  return { data: wanted ? data : undefined, error: whole.error ?? detail.error };
}
