import type { Backend, MemberRequest, Reading } from "./backend";
import { fetchCurves } from "./heldCurves";
import { get, type Parameters } from "./query";

const getMembers = <T>(route: string, { members, ...asked }: MemberRequest, more: Parameters, reading: Reading) =>
  get<T>(route, { ...asked, ...more, member: members }, reading);

export const serverBackend: Backend = {
  live: true,
  status: (refresh) => get("status", { refresh: refresh ? 1 : null }),
  overview: (reading) => get("overview", {}, reading),
  curves: fetchCurves,
  standings: (request, reading) => get("standings", { ...request }, reading),
  sweeps: (request, reading) => get("sweeps", { ...request }, reading),
  highlights: (reading) => get("highlights", {}, reading),
  optimizers: (reading) => get("optimizers", {}, reading),
  explanation: (run, reading) => get("explanation", { run }, reading),
  batches: (request, reading) => get("batches", { ...request }, reading),
  ensemble: (run, iteration) => get("ensemble", { run, iteration }),
  memberProgress: (name) => get("member_progress", { name }),
  memberHistory: (request, reading) => getMembers("member_history", request, {}, reading),
  memberWorth: (request, moment, reading, hardest) => getMembers("member_worth", request, { moment, hardest }, reading),
  memberBlend: (request, what) => getMembers("member_blend", request, { ...what }, []),
  memberSubset: async () => null,
};
