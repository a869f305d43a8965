// Long names, down to what tells them apart. export/names.py is its twin, and both are held to names.cases.json.
import { groupBy, unique } from "../collections";

const PIECE = /[^/,;=]*=[^/,;_]*[/,;_]? *|[^/,;_]+(?:_[0-9]+(?![0-9a-z.-]))?[/,;_]? *|[/,;_]/g;
const PATH_OF_A_KEY = /(?<![\w.=])(?:[a-z_]\w*\.)+(?=[a-z_]\w*=)/gi;
const LONG = 32;

const sharedBy = (lists: string[][]) =>
  new Set(lists.reduce((common, list) => common.filter((piece) => list.includes(piece)), lists[0] ?? []));

/** `runs/model.lr=0.1,size=64` is `…lr=0.1…` among runs of one size. Different names never become the same. */
export function shortener(names: string[], limit = LONG): (name: string) => string {
  const all = unique(names);
  // A name just under the limit may be the one that differs.
  const pieces = new Map(all.filter(({ length }) => 2 * length > limit).map((name) => [name, name.match(PIECE) ?? []]));
  if (pieces.size < 2) return (name) => name;
  const inAll = sharedBy([...pieces.values()]);
  const alike = [...groupBy(pieces.values(), ({ length }) => length)];
  // Names of as many pieces are likely one sweep's, whose fixed settings say nothing. Its folder still does.
  const fixed = (lists: string[][]) => [...sharedBy(lists)].filter((piece) => lists.length > 1 && piece.includes("="));
  const shared = new Map(alike.map(([length, lists]) => [length, new Set([...inAll, ...fixed(lists)])]));
  const shortened = (name: string) => {
    const own = pieces.get(name);
    if (!own || name.length <= limit) return name;
    const kept = own.map((piece) => (shared.get(own.length)?.has(piece) ? "…" : piece));
    const text = kept.join("").replace(/[/,;_]? *…+/g, "…");
    return text === "…" ? name : text.length <= limit ? text : text.replace(PATH_OF_A_KEY, "");
  };
  const short = new Map<string | undefined, string>();
  for (const [text, owners] of groupBy(all, shortened)) if (owners.length === 1) short.set(owners[0], text);
  return (name) => short.get(name) ?? name;
}

let runs: { name: string }[] | undefined;
let shortRun = (name: string) => name;

/** A run has the same short name in every view. */
export function learnRunNames(experiments: { name: string }[]): void {
  if (experiments !== runs) shortRun = shortener(experiments.map(({ name }) => name));
  runs = experiments;
}

export const shortName = (name: string) => shortRun(name);

/** For a list that may mix runs with other things, such as groups or members. */
export function shortenerOf(names: string[]): (name: string) => string {
  const others = shortener(names.filter((name) => shortRun(name) === name));
  return (name) => (shortRun(name) === name ? others(name) : shortRun(name));
}
