// Long names, down to what tells them apart. export/names.py is its twin, and both are held to names.cases.json.
import type { Overview } from "../api/types";
import { groupBy, unique } from "../collections";
import { formatRounded } from "./format";
import { matcher } from "./match";

const PIECE = /[^/,;=]*=[^/,;_]*[/,;_]? *|[^/,;_]+(?:_[0-9]+(?![0-9a-z.-]))?[/,;_]? *|[/,;_]/g;
const PATH_OF_A_KEY = /(?<![\w.=])(?:[a-z_]\w*\.)+(?=[a-z_]\w*=)/gi;
/** The folder that PyTorch or Lightning makes up for its logs, within one that the user named. */
const MADE_UP = /(?<=.)\/(?:(?:runs\/)?[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/#]*|lightning_logs\/version_\d+)(?=#|$)/;
const TOP = /^\.(?=#|$)/;
const LONG_NUMBER = /(?<![\d.])\d{1,4}\.\d{7,}(?:e-\d+)?(?!\.?\d)/g;
const LONG = 32;

/** Each name's new form, unless it would then be taken for another. */
function changedApart(names: string[], change: (name: string) => string): string[] {
  const changed = names.map(change);
  const uses = groupBy([...changed, ...names.filter((name, index) => name !== changed[index])], (name) => name);
  return changed.map((text, index) => (uses.get(text)?.length === 1 ? text : (names[index] as string)));
}

/** Without what says nothing, whatever the length. `root` names the top of the logdir, which is `.` in the data. */
export function plainNames(names: string[], root = "."): string[] {
  return [
    (name: string) => name.replace(TOP, () => root),
    (name: string) => name.replace(MADE_UP, ""),
    (name: string) => name.replace(LONG_NUMBER, (digits) => formatRounded(Number(digits))),
  ].reduce(changedApart, names);
}

const sharedBy = (lists: string[][]) =>
  new Set(lists.reduce((common, list) => common.filter((piece) => list.includes(piece)), lists[0] ?? []));

/** `runs/model.lr=0.1,size=64` is `…lr=0.1…` among runs of one size. Different names never become the same. */
export function shortener(names: string[], root = "."): (name: string) => string {
  const all = unique(names);
  const texts = withoutWhatIsShared(plainNames(all, root), LONG);
  const short = new Map(all.map((name, index) => [name, texts[index]]));
  return (name) => short.get(name) ?? name;
}

function withoutWhatIsShared(all: string[], limit: number): string[] {
  // A name just under the limit may be the one that differs.
  const pieces = new Map(all.filter(({ length }) => 2 * length > limit).map((name) => [name, name.match(PIECE) ?? []]));
  if (pieces.size < 2) return all;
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
  return changedApart(all, shortened);
}

let learnt: Overview | undefined;
let shortRun = (name: string) => name;
let root = ".";

/** A run has the same short name in every view. */
export function learnRunNames(overview: Overview): void {
  if (overview === learnt) return;
  learnt = overview;
  root = overview.logdir.match(/[^/\\]*[^/\\.](?=[/\\]*$)/)?.[0] ?? "logdir";
  const runs = [...overview.experiments, ...overview.without_curves].map(({ name }) => name);
  const short = shortener(runs, root);
  const known = new Set(runs);
  // A curve's label begins with its run, as in `run · validation`. A group may be named after the top of the logdir.
  shortRun = (label) =>
    label.replace(/^.*?(?= · |$)/s, (name) => (known.has(name) ? short(name) : name.replace(TOP, () => root)));
}

export const shortName = (name: string) => shortRun(name);

export const plainRunNames = (names: string[]) => plainNames(names, root);

/** For a list that may mix runs with other things, such as groups or members. */
export function shortenerOf(names: string[]): (name: string) => string {
  const others = shortener(names.filter((name) => shortRun(name) === name));
  return (name) => (shortRun(name) === name ? others(name) : shortRun(name));
}

/** A filter of runs matches the whole name, or what is shown of it. */
export function runMatcher(filter: string): (name: string) => boolean {
  const matches = matcher(filter);
  return (name) => matches(name) || matches(shortName(name));
}
