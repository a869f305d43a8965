import type { Backend, MemberRequest, Reading } from "./backend";

type Parameters = Record<string, string | number | null | undefined>;

async function get<T>(route: string, parameters: Parameters, reading: Reading = []): Promise<T> {
  const query = new URLSearchParams(reading);
  for (const [name, value] of Object.entries(parameters)) if (value != null) query.append(name, String(value));
  // Relative to the iframe's base, so it holds under --path_prefix.
  const response = await fetch(`internal/${route}?${query}`, { cache: "no-store" }).catch(() => {
    throw new Error("TensorBoard does not answer. Check that it is still running.");
  });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => null);
  throw new Error(body?.error ?? `TensorBoard answered ${response.status} for ${route}. Its terminal may say why.`);
}

function getMembers<T>(route: string, { members, ...asked }: MemberRequest, more: Parameters, reading: Reading) {
  const chosen: Reading = (members ?? []).map((name) => ["member", name]);
  return get<T>(route, { ...asked, ...more }, [...reading, ...chosen]);
}

export const serverBackend: Backend = {
  live: true,
  status: (refresh) => get("status", { refresh: refresh ? 1 : null }),
  overview: (reading) => get("overview", {}, reading),
  curves: (metric, reading) => get("curves", { metric }, reading),
  batches: (request, reading) => get("batches", { ...request }, reading),
  ensemble: (run, iteration) => get("ensemble", { run, iteration }),
  memberProgress: (name) => get("member_progress", { name }),
  memberHistory: (request, reading) => getMembers("member_history", request, {}, reading),
  memberWorth: (request, moment, reading) => getMembers("member_worth", request, { moment }, reading),
  memberSubset: (request, moment, ticks, reading) => getMembers("member_subset", request, { moment, ticks }, reading),
};
