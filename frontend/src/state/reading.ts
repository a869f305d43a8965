// The user's settings that change how the server cuts logs into epochs. Every view follows them.
import { computed } from "@preact/signals";
import type { Reading } from "../api/backend";
import { linked } from "./link";
import { isCount, isText, listOf, oneOf, orNull, shaped } from "./shapes";

export interface StepsPerEpoch {
  /** Null for all of them. */
  experiment: string | null;
  steps: number;
}

export const isStepsList = listOf(shaped<StepsPerEpoch>({ experiment: orNull(isText), steps: isCount }));
export const stepsPerEpoch = linked("steps", [], isStepsList);
export const restarts = linked("restarts", "replace", oneOf("replace", "append"));

export function setStepsPerEpoch(experiment: string | null, steps: number | null): void {
  const others = stepsPerEpoch.value.filter((setting) => setting.experiment !== experiment);
  stepsPerEpoch.value = steps === null ? others : [...others, { experiment, steps }];
}

const literalGlob = (name: string) => name.replace(/[*?[]/g, "[$&]");

export const reading = computed<Reading>(() => {
  // Later settings win, so the one for all experiments goes first.
  const settings = stepsPerEpoch.value.toSorted(
    (a, b) => Number(a.experiment !== null) - Number(b.experiment !== null),
  );
  return [
    ["restarts", restarts.value],
    ...settings.map(({ experiment, steps }): Reading[number] => [
      "steps_per_epoch",
      experiment === null ? `${steps}` : `${literalGlob(experiment)}=${steps}`,
    ]),
  ];
});
