// Asks for curves, and tells the server which it has already, so that only those of runs that changed are sent.
import type { CurveRequest, Reading } from "./backend";
import { get } from "./query";
import type { Curves, RunCurves } from "./types";

const VIEWS_HELD = 48;
/** Proxies refuse addresses much longer than 8 kB. */
const LONGEST_QUERY = 6000;
const BYTES_BESIDE_A_NAME = 28;

const held = new Map<string, Map<string, RunCurves>>();

function heldFor(key: string): Map<string, RunCurves> {
  const runs = held.get(key) ?? new Map<string, RunCurves>();
  held.delete(key);
  held.set(key, runs);
  if (held.size > VIEWS_HELD) held.delete(held.keys().next().value as string);
  return runs;
}

function inChunks(names: string[]): string[][] {
  const chunks: string[][] = [];
  let length = Infinity;
  for (const name of names) {
    const size = encodeURIComponent(name).length + BYTES_BESIDE_A_NAME;
    if (length + size > LONGEST_QUERY) {
      chunks.push([]);
      length = 0;
    }
    chunks.at(-1)?.push(name);
    length += size;
  }
  return chunks;
}

export async function fetchCurves({ runs, ...view }: CurveRequest, reading: Reading): Promise<RunCurves[]> {
  const known = heldFor(JSON.stringify([view, reading]));
  const ask = async (run: string[]) => {
    const had = run.flatMap((name) => known.get(name)?.stamp ?? []);
    const answer = await get<Curves>("curves", { ...view, run, had }, reading);
    for (const own of answer.runs) known.set(own.experiment, own);
  };
  await Promise.all(inChunks(runs).map(ask));
  return runs.flatMap((name) => known.get(name) ?? []);
}
