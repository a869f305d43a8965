import type { Reading } from "./backend";

export type Parameters = Record<string, string | number | (string | number)[] | null | undefined>;

export async function get<T>(route: string, parameters: Parameters, reading: Reading = []): Promise<T> {
  const query = new URLSearchParams(reading);
  for (const [name, given] of Object.entries(parameters)) {
    for (const value of [given ?? []].flat()) query.append(name, String(value));
  }
  // Relative to the iframe's base, so it holds under --path_prefix.
  const response = await fetch(`internal/${route}?${query}`, { cache: "no-store" }).catch(() => {
    throw new Error("TensorBoard does not answer. Check that it is still running.");
  });
  if (response.ok) return response.json();
  const body = await response.json().catch(() => null);
  throw new Error(body?.error ?? `TensorBoard answered ${response.status} for ${route}. Its terminal may say why.`);
}
