// The user's settings that change how the server reads the logs. Every view follows them.
import { computed, signal } from "@preact/signals";
import type { Reading } from "../api/backend";
import type { Split } from "../api/types";
import { linked } from "./link";
import { isCount, isText, listOf, oneOf, orNull, shaped } from "./shapes";

export interface StepsPerEpoch {
  /** Null for all of them. */
  experiment: string | null;
  steps: number;
}

export const isStepsList = listOf(shaped<StepsPerEpoch>({ experiment: orNull(isText), steps: isCount }));
export const stepsPerEpoch = linked("steps", [], isStepsList);
/** What the user last set in this browser. A link may bring other settings. */
export const ownSteps = signal<StepsPerEpoch[]>([]);
export const restarts = linked("restarts", null, orNull(oneOf("replace", "append")));
export const splits = linked(
  "splits",
  [],
  listOf(shaped<{ tag: string; split: Split }>({ tag: isText, split: oneOf("train", "validation", "test") })),
);
/** Folders that continue no other. */
export const apart = linked("apart", [], listOf(isText));

export function setSplit(tag: string, split: Split | null): void {
  const others = splits.value.filter((setting) => setting.tag !== tag);
  splits.value = split === null ? others : [...others, { tag, split }];
}

export function setStepsPerEpoch(experiment: string | null, steps: number | null): void {
  const others = stepsPerEpoch.value.filter((setting) => setting.experiment !== experiment);
  stepsPerEpoch.value = steps === null ? others : [...others, { experiment, steps }];
}

export const literalGlob = (name: string) => name.replace(/[*?[]/g, "[$&]");

export const reading = computed<Reading>(() => {
  // Later settings win, so the one for all experiments goes first.
  const settings = stepsPerEpoch.value.toSorted(
    (a, b) => Number(a.experiment !== null) - Number(b.experiment !== null),
  );
  return [
    ...(restarts.value ? [["restarts", restarts.value] as Reading[number]] : []),
    ...splits.value.map(({ tag, split }): Reading[number] => ["split", `${literalGlob(tag)}=${split}`]),
    ...apart.value.map((name): Reading[number] => ["apart", literalGlob(name)]),
    ...settings.map(({ experiment, steps }): Reading[number] => [
      "steps_per_epoch",
      experiment === null ? `${steps}` : `${literalGlob(experiment)}=${steps}`,
    ]),
  ];
});
