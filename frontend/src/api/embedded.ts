import type { Backend, BatchRequest } from "./backend";
import type { Batches, ReportData } from "./types";

function held<T>(table: Record<string, T>, key: string, what: string): T {
  if (!Object.hasOwn(table, key)) throw new Error(`This report does not hold ${what}. Open the logs in TensorBoard.`);
  return table[key] as T;
}

function slice(whole: Batches, { from = -Infinity, to = Infinity }: BatchRequest): Batches {
  const inside = whole.x.map((x) => from <= x && x <= to);
  const keep = <T>(column: T[]) => column.filter((_, index) => inside[index]);
  const x = keep(whole.x);
  // Of a thinned series, the report knows only that a part of it had more points than it kept.
  const total = whole.total === whole.x.length ? x.length : x.length === whole.x.length ? whole.total : Infinity;
  return { ...whole, total, x, step: keep(whole.step), value: keep(whole.value) };
}

export function embeddedBackend(data: ReportData): Backend {
  const members = (name: string) => held(data.members, name, `the predictions of ${name}`);
  return {
    live: false,
    status: async () => data.overview,
    overview: async () => data.overview,
    curves: async (metric) => held(data.curves, metric, `the curves of ${metric}`),
    batches: async (request) => slice(held(data.batches, request.id, "these batches"), request),
    ensemble: async (run, iteration) =>
      held(held(data.ensembles, run, `the model of ${run}`), String(iteration ?? "final"), `iteration ${iteration}`),
    memberHistory: async (name) => members(name).history,
    memberWorth: async (name, moment) => held(members(name).worth, String(moment), "these predictions"),
    memberSubset: async (name, moment, ticks) => members(name).subsets[moment]?.[ticks] ?? null,
  };
}
