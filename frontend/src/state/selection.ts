// Which experiments the Epochs view overlays, and the colour that each has everywhere.
import { batch, computed, signal } from "@preact/signals";
import type { Experiment, Overview } from "../api/types";
import { groupBy, unique } from "../collections";
import { byName } from "../text/match";
import { seriesColor } from "../ui/theme";
import { arrival, linked } from "./link";
import { isStep, isText, listOf, oneOf, shaped } from "./shapes";

/** This many experiments are shown at first. Those that begin later join them, up to the second number. */
const SAMPLE_SIZE = 8;
const MOST_WITH_NEWCOMERS = 24;

/** The selection is a base with exceptions, which keeps the link short and lets "all" take in new runs. */
const base = linked("runs", "sample", oneOf("sample", "all", "none"));
const flipped = linked("except", [], listOf(isText));

interface Shown {
  run: string;
  color: number;
}

const shownInLink = linked("shown", [], listOf(shaped<Shown>({ run: isText, color: isStep })));

/** Changes whenever the selection does. */
export const selectionKey = computed(() => JSON.stringify([base.value, flipped.value, arrival.value.visit]));

/** The experiment under the pointer in a list; charts bring its curves forward. */
export const highlighted = signal<string | null>(null);

export const inNameOrder = (experiments: Experiment[]) => {
  // The last training in a folder has the folder's own name, and belongs after `#1` and `#2`.
  const folders = new Set(experiments.map(({ name }) => name.match(/^(.*)#\d+$/)?.[1]));
  const key = ({ name }: Experiment) => (folders.has(name) ? `${name}#${Number.MAX_SAFE_INTEGER}` : name);
  return experiments.toSorted((a, b) => byName(key(a), key(b)));
};

const drawable = (experiments: Experiment[]) =>
  experiments.filter(({ parent, metrics }) => parent === null && metrics.length > 0);

const firstOfEach = (experiments: Experiment[], kind: (experiment: Experiment) => string) =>
  [...groupBy(experiments, kind).values()].map(([first]) => first as Experiment);

/** The foremost runs, and then as varied as can be: one from each top folder, and one of each group. */
export function sample(experiments: Experiment[], foremost: string[] = []): Experiment[] {
  const listed = drawable(experiments);
  if (listed.length <= SAMPLE_SIZE) return listed;
  const first = foremost.flatMap((name) => listed.find((one) => one.name === name) ?? []);
  const all = unique([...first, ...listed]);
  const ofGroups = firstOfEach(all, ({ group }) => group);
  const ofFolders = firstOfEach(ofGroups, ({ name }) => name.split("/")[0] as string);
  return unique(ofGroups.length > 1 ? [...first, ...ofFolders, ...ofGroups] : all).slice(0, SAMPLE_SIZE);
}

/** The sample and the colours. They only ever grow, so that nothing changes under the user's eyes. */
class Lineup {
  readonly sampled = new Set<string>();
  private readonly seen = new Set<string>();
  private readonly colors: Map<string, number>;
  private readonly taken: Set<number>;
  private nextColor = 0;
  private leader: string | undefined;

  constructor(shown: Shown[] = []) {
    this.colors = new Map(shown.map(({ run, color }) => [run, color]));
    this.taken = new Set(this.colors.values());
    if (base.peek() === "sample") for (const { run } of shown) this.sampled.add(run);
  }

  colorOf(name: string): number {
    if (!this.colors.has(name)) {
      while (this.taken.has(this.nextColor)) this.nextColor++;
      this.colors.set(name, this.nextColor++);
    }
    return this.colors.get(name) as number;
  }

  follow({ experiments, foremost }: Overview): this {
    const newcomers = inNameOrder(
      experiments.filter(({ name, metrics }) => !this.seen.has(name) && metrics.length > 0),
    );
    const staying = experiments.filter(({ name }) => this.sampled.has(name)).length;
    // A link's sample is shown as it was sent.
    const isFromLink = this.seen.size === 0 && staying > 0;
    const newLeader = this.seen.size > 0 && foremost[0] !== this.leader ? foremost.slice(0, 1) : [];
    const joining = unique([...newLeader, ...sample(newcomers, foremost).map(({ name }) => name)]);
    for (const name of isFromLink ? [] : joining.slice(0, Math.max(MOST_WITH_NEWCOMERS - staying, 0))) {
      this.sampled.add(name);
    }
    // The sample goes first, so that the curves shown at the start all differ.
    const whole = newcomers.filter(({ parent }) => parent === null);
    for (const name of this.sampled) this.colorOf(name);
    for (const { name } of [...whole, ...newcomers]) this.colorOf(name);
    for (const { name } of newcomers) this.seen.add(name);
    this.leader = foremost[0];
    return this;
  }

  selected(experiments: Experiment[]): Experiment[] {
    if (base.value === "sample") {
      const kept = experiments.filter(({ name }) => this.sampled.has(name));
      return kept.length > 0 ? kept : sample(experiments);
    }
    const exceptions = new Set(flipped.value);
    return experiments.filter(({ name }) => exceptions.has(name) !== (base.value === "all"));
  }

  shown(experiments: Experiment[]): Shown[] {
    const linkable = this.selected(experiments).slice(0, MOST_WITH_NEWCOMERS);
    return linkable.map(({ name }) => ({ run: name, color: this.colorOf(name) }));
  }
}

let lineup = new Lineup();
let followed: { overview: Overview; visit: number } | undefined;

/** Call it with each overview. The lineup begins anew with a link, and until all the logs are read. */
export function followRuns(overview: Overview): void {
  const { visit } = arrival.value;
  if (followed?.overview === overview && followed.visit === visit) return;
  if (followed?.visit !== visit || followed.overview.loading) lineup = new Lineup(shownInLink.peek());
  lineup.follow(overview);
  followed = { overview, visit };
}

/** Runs that arrived one by one have another sample and other colours than they get at once, so the link says so. */
export function linkShownRuns(overview: Overview): void {
  if (overview.loading) return;
  const [here, afresh] = [lineup, new Lineup().follow(overview)].map((one) => one.shown(overview.experiments));
  shownInLink.value = JSON.stringify(here) === JSON.stringify(afresh) ? [] : (here as Shown[]);
}

export const selectedExperiments = (experiments: Experiment[]) => lineup.selected(experiments);

function store(newBase: "all" | "none", exceptions: string[]): void {
  batch(() => {
    base.value = newBase;
    flipped.value = exceptions;
  });
}

export const selectOnly = (names: string[]) => store("none", names);

export function setSelected(experiments: Experiment[], names: string[], selected: boolean): void {
  const chosen = new Set(selectedExperiments(experiments).map(({ name }) => name));
  for (const name of names) selected ? chosen.add(name) : chosen.delete(name);
  const left = experiments.map(({ name }) => name).filter((name) => !chosen.has(name));
  if (left.length < chosen.size) store("all", left);
  else store("none", [...chosen]);
}

/** Its place among the colours. The earlier ones are the easiest to tell apart. */
export const colorNumber = (name: string) => lineup.colorOf(name);

/** A group wears the earliest of its runs' colours, which stays the same as their ranks change. */
export const earliestColorNumber = (names: string[]) =>
  names.reduce((first, name) => Math.min(first, colorNumber(name)), Infinity);

export const experimentColor = (name: string) => seriesColor(colorNumber(name));
