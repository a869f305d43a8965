// The user's settings that change how the server reads the logs. Every view follows them.
import { batch, computed, type Signal, signal } from "@preact/signals";
import type { Reading } from "../api/backend";
import type { Split } from "../api/types";
import { linked } from "./link";
import type { Remembered } from "./remember";
import { type Guard, isCount, isStep, isText, listOf, oneOf, orNull, shaped } from "./shapes";

export interface StepsPerEpoch {
  /** Null for all of them. */
  experiment: string | null;
  steps: number;
}

export interface SplitOfTag {
  /** Without one, it holds for the tag in every run. */
  run?: string;
  tag: string;
  split: Split;
}

export interface Parting {
  run: string;
  /** At each of these a new training begins. */
  steps: number[];
}

export interface HparamChoice {
  name: string;
  counts: "setting" | "ignored";
}

export const READING_SETTINGS: Remembered<unknown>[] = [];

function setting<T>(key: string, initial: NoInfer<T>, fits: Guard<T>): Signal<T> {
  const state = linked(key, initial, fits);
  READING_SETTINGS.push({ key, state, fits, initial, own: signal(initial) });
  return state;
}

const isTextOrAbsent = (value: unknown): value is string | undefined => value === undefined || isText(value);

export const stepsPerEpoch = setting(
  "steps",
  [],
  listOf(shaped<StepsPerEpoch>({ experiment: orNull(isText), steps: isCount })),
);
export const restarts = setting("restarts", null, orNull(oneOf("replace", "append")));
export const splits = setting(
  "splits",
  [],
  listOf(shaped<SplitOfTag>({ run: isTextOrAbsent, tag: isText, split: oneOf("train", "validation", "test") })),
);
/** Folders that continue no other. */
export const apart = setting("apart", [], listOf(isText));
export const partAt = setting("partAt", [], listOf(shaped<Parting>({ run: isText, steps: listOf(isStep) })));
export const hparamChoices = setting(
  "counted",
  [],
  listOf(shaped<HparamChoice>({ name: isText, counts: oneOf("setting", "ignored") })),
);

const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** Whether a link has displaced something that the user set in this browser. */
export const lacksOwnSettings = () =>
  READING_SETTINGS.some(({ own, initial, state }) => !isSame(own.value, initial) && !isSame(own.value, state.value));

export function restoreOwnSettings(): void {
  batch(() => {
    for (const { state, own } of READING_SETTINGS) state.value = own.value;
  });
}

export function forgetSettings(): void {
  batch(() => {
    for (const { state, initial } of READING_SETTINGS) state.value = initial;
  });
}

/** Without a run it holds for all, and replaces what single runs had for the tag. */
export function setSplit(run: string | undefined, tag: string, split: Split): void {
  const others = splits.value.filter((other) => other.tag !== tag || (run !== undefined && other.run !== run));
  splits.value = [...others, { run, tag, split }];
}

export function setStepsPerEpoch(experiment: string | null, steps: number | null): void {
  const others = stepsPerEpoch.value.filter((other) => other.experiment !== experiment);
  stepsPerEpoch.value = steps === null ? others : [...others, { experiment, steps }];
}

export function setPartAt(run: string, steps: number[]): void {
  const others = partAt.value.filter((other) => other.run !== run);
  partAt.value = steps.length === 0 ? others : [...others, { run, steps }];
}

export function setHparamChoice(name: string, counts: HparamChoice["counts"] | null): void {
  const others = hparamChoices.value.filter((other) => other.name !== name);
  hparamChoices.value = counts === null ? others : [...others, { name, counts }];
}

export const literalGlob = (name: string) => name.replace(/[*?[]/g, "[$&]");

/** `::` parts the run from the tag, so a tag's own must not look like that. */
export const globOfSplit = ({ run, tag }: SplitOfTag) =>
  (run === undefined ? "" : `${literalGlob(run)}::`) + literalGlob(tag).replace(/:(?=:)|^:/g, "[:]");

export const reading = computed<Reading>(() => {
  const each = (name: string, values: string[]): Reading => values.map((value) => [name, value]);
  // Later settings win, so the one for all experiments goes first.
  const steps = stepsPerEpoch.value
    .toSorted((a, b) => Number(a.experiment !== null) - Number(b.experiment !== null))
    .map(({ experiment, steps }) => (experiment === null ? `${steps}` : `${literalGlob(experiment)}=${steps}`));
  return [
    ...each("restarts", restarts.value ? [restarts.value] : []),
    ...splits.value.flatMap((one) => each("split", [`${globOfSplit(one)}=${one.split}`])),
    ...each("apart", apart.value.map(literalGlob)),
    ...partAt.value.flatMap((one) => each("part_at", [`${literalGlob(one.run)}=${one.steps.join()}`])),
    ...hparamChoices.value.flatMap(({ name, counts }) => each("hparam", [`${name}=${counts}`])),
    ...each("steps_per_epoch", steps),
  ];
});
