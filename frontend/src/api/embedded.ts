import { own } from "../collections";
import type { Backend, BatchRequest, CurveRequest, MemberRequest } from "./backend";
import type { Batches, ReportData, ReportedBatches, RunCurves } from "./types";

function held<T>(table: Record<string, T>, key: string, what: string): T {
  if (!Object.hasOwn(table, key)) throw new Error(`This report does not hold ${what}. Open the logs in TensorBoard.`);
  return table[key] as T;
}

function slice(reported: ReportedBatches, { axis, from = -Infinity, to = Infinity }: BatchRequest): Batches {
  const whole = axis === "step" ? { ...reported, axis, x: reported.training_step ?? reported.step } : reported;
  const inside = whole.x.map((x) => from <= x && x <= to);
  const keep = <T>(column: T[]) => column.filter((_, index) => inside[index]);
  const x = keep(whole.x);
  // Of a thinned series, the report knows only that a part of it had more points than it kept.
  const total = whole.total === whole.x.length ? x.length : x.length === whole.x.length ? whole.total : Infinity;
  return { ...whole, total, x, step: keep(whole.step), value: keep(whole.value) };
}

function curvesIn(data: ReportData, { metric, runs, axis, with: roles = [] }: CurveRequest): RunCurves[] {
  const usual = held(data.curves, metric, `the curves of ${metric}`);
  const finest = (axis !== "epoch" && own(data.finest_curves, metric)) || {};
  return runs
    .flatMap((name) => own(finest, name) ?? own(usual, name) ?? [])
    .map((run) => ({ ...run, curves: run.curves.filter(({ role }) => role === "main" || roles.includes(role)) }));
}

export function embeddedBackend(data: ReportData): Backend {
  const members = ({ name, metric }: MemberRequest) => {
    const { by_metric: all, error } = held(data.members, name, `the predictions of ${name}`);
    const found = all.find(({ history }) => history.metric === metric) ?? all[0];
    if (!found) throw new Error(error ?? `This report holds no scores of ${name}.`);
    return found;
  };
  return {
    live: false,
    status: async () => data.overview,
    overview: async () => data.overview,
    curves: async (request) => curvesIn(data, request),
    async standings({ metric, on, goal }) {
      const boards = held(data.standings, metric, `the ranking by ${metric}`);
      // The metric's own split and direction are written first.
      const [usual] = Object.values(boards);
      const key = `${on ?? usual?.split} ${goal ?? usual?.goal}`;
      const board = held(boards, key, `the ranking by ${metric} with that split and direction`);
      const more = board.rows.slice(-1).flatMap((row) => board.lacking.map((experiment) => ({ ...row, experiment })));
      return { ...board, rows: [...board.rows, ...more] };
    },
    sweeps: async () => held({}, "", "the effects of settings under a filter"),
    highlights: async () => data.highlights,
    optimizers: async () => data.optimizers,
    explanation: async (run) => held(data.explanations, run, `how ${run} was read`),
    batches: async (request) => slice(held(data.batches, request.id, "these batches"), request),
    ensemble: async (run, iteration) =>
      held(held(data.ensembles, run, `the model of ${run}`), String(iteration ?? "final"), `iteration ${iteration}`),
    memberProgress: async () => null,
    memberHistory: async (request) => members(request).history,
    memberWorth: async (request, moment) => held(members(request).worth, String(moment), "these predictions"),
    memberBlend: async () => held({}, "", "the predictions"),
    memberSubset: async (request, moment, ticks) => members(request).subsets[moment]?.[ticks] ?? null,
  };
}

/** Undoes `packed` in export/report.py, which writes the keys of a list of records, and a long text, only once. */
export function unpacked(data: unknown, texts: string[]): unknown {
  if (typeof data !== "object" || data === null) return data;
  const inner = (item: unknown) => unpacked(item, texts);
  if (!Array.isArray(data)) return Object.fromEntries(Object.entries(data).map(([key, item]) => [key, inner(item)]));
  const [mark, keys] = data;
  if (mark === "@text" && typeof keys === "number") return texts[keys];
  if (mark !== "@table" || !Array.isArray(keys)) return typeof mark === "object" ? data.map(inner) : data;
  return data.slice(2).map((row) => Object.fromEntries(keys.map((key, index) => [key, inner(row[index])])));
}
