// Which experiments the Epochs view overlays, and the colour that each has everywhere.
import { batch, computed, signal } from "@preact/signals";
import type { Experiment } from "../api/types";
import { groupBy, unique } from "../collections";
import { byName } from "../text/match";
import { seriesColor } from "../ui/theme";
import { linked } from "./link";
import { isText, listOf, oneOf } from "./shapes";

/** This many experiments are shown at first. Those that begin later join them, up to the second number. */
const SAMPLE_SIZE = 8;
const MOST_WITH_NEWCOMERS = 24;

/** The selection is a base with exceptions, which keeps the link short and lets "all" take in new runs. */
const base = linked("runs", "sample", oneOf("sample", "all", "none"));
const flipped = linked("except", [], listOf(isText));

/** Changes whenever the selection does. */
export const selectionKey = computed(() => JSON.stringify([base.value, flipped.value]));

/** The experiment under the pointer in a list; charts bring its curves forward. */
export const highlighted = signal<string | null>(null);

export const inNameOrder = (experiments: Experiment[]) => experiments.toSorted((a, b) => byName(a.name, b.name));

const drawable = (experiments: Experiment[]) =>
  experiments.filter(({ parent, metrics }) => parent === null && metrics.length > 0);

const firstOfEach = (experiments: Experiment[], kind: (experiment: Experiment) => string) =>
  [...groupBy(experiments, kind).values()].map(([first]) => first as Experiment);

/** As varied as can be: one from each top folder, and then one of each group. */
export function sample(experiments: Experiment[]): Experiment[] {
  const all = drawable(experiments);
  if (all.length <= SAMPLE_SIZE) return all;
  const ofGroups = firstOfEach(all, ({ group }) => group);
  const ofFolders = firstOfEach(ofGroups, ({ name }) => name.split("/")[0] as string);
  return unique(ofGroups.length > 1 ? [...ofFolders, ...ofGroups] : all).slice(0, SAMPLE_SIZE);
}

const seen = new Set<string>();
const sampled = new Set<string>();

/** Once the logs are read, no run leaves the sample while the user watches, and new ones join it. */
export function keepSample(experiments: Experiment[]): void {
  const present = drawable(experiments);
  const newcomers = present.filter(({ name }) => !seen.has(name));
  const staying = present.filter(({ name }) => sampled.has(name)).length;
  const joining = sample(inNameOrder(newcomers)).slice(0, Math.max(MOST_WITH_NEWCOMERS - staying, 0));
  for (const { name } of newcomers) seen.add(name);
  for (const { name } of joining) sampled.add(name);
}

export function selectedExperiments(experiments: Experiment[]): Experiment[] {
  if (base.value === "sample") {
    const kept = experiments.filter(({ name }) => sampled.has(name));
    return kept.length > 0 ? kept : sample(experiments);
  }
  const exceptions = new Set(flipped.value);
  return experiments.filter(({ name }) => exceptions.has(name) !== (base.value === "all"));
}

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

const colorIndex = new Map<string, number>();

/** First come, first coloured: a run that appears later never recolours the others. */
export function experimentColor(name: string): string {
  if (!colorIndex.has(name)) colorIndex.set(name, colorIndex.size);
  return seriesColor(colorIndex.get(name) as number);
}

/** The sample goes first, so that the curves shown at the start all differ. */
export function assignColors(unordered: Experiment[]): void {
  if (unordered.every(({ name }) => colorIndex.has(name))) return;
  const experiments = inNameOrder(unordered);
  const whole = experiments.filter(({ parent }) => parent === null);
  for (const { name } of [...sample(experiments), ...whole, ...experiments]) experimentColor(name);
}
