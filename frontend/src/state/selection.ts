// Which experiments the Epochs view overlays, and the colour that each has everywhere.
import { batch, computed, signal } from "@preact/signals";
import type { Experiment } from "../api/types";
import { byName } from "../text/match";
import { seriesColor } from "../ui/theme";
import { linked } from "./link";
import { isText, listOf, oneOf } from "./shapes";

/** Up to this many experiments, all are shown at first; beyond it, a sample of the second size. */
const SHOW_ALL_UP_TO = 8;
const SAMPLE_SIZE = 6;

/** The selection is a base with exceptions, which keeps the link short and lets "all" take in new runs. */
const base = linked("runs", "sample", oneOf("sample", "all", "none"));
const flipped = linked("except", [], listOf(isText));

/** Changes whenever the selection does. */
export const selectionKey = computed(() => JSON.stringify([base.value, flipped.value]));

/** The experiment under the pointer in a list; charts bring its curves forward. */
export const highlighted = signal<string | null>(null);

export const inNameOrder = (experiments: Experiment[]) => experiments.toSorted((a, b) => byName(a.name, b.name));

export function sample(experiments: Experiment[]): Experiment[] {
  const whole = experiments.filter(({ parent, metrics }) => parent === null && metrics.length > 0);
  if (whole.length <= SHOW_ALL_UP_TO) return whole;
  const seen = new Set<string>();
  const oneOfEachGroup = whole.filter(({ group }) => !seen.has(group) && seen.add(group));
  return (oneOfEachGroup.length > 1 ? oneOfEachGroup : whole).slice(0, SAMPLE_SIZE);
}

export function selectedExperiments(experiments: Experiment[]): Experiment[] {
  if (base.value === "sample") return sample(experiments);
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
