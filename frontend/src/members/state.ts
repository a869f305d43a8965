import { batch } from "@preact/signals";
import { linked } from "../state/link";
import { isNumber, isText, listOf, orNull } from "../state/shapes";

/** Null shows the first ensemble. */
export const ensembleName = linked("ensemble", null, orNull(isText));
/** Null follows the latest predictions. */
export const moment = linked("moment", null, orNull(isNumber));
/** In a report, which cannot fit a blend again: the members that are ticked off, by name. */
export const leftOut = linked("without", [], listOf(isText));

/** Null is the ensemble's usual one. */
export const metric = linked("score", null, orNull(isText));
export const method = linked("method", null, orNull(isText));
/** The members or jobs that are ticked. Null is those that the logs suggest. */
export const chosen = linked("of", null, orNull(listOf(isText)));

export function chooseMembers(names: string[] | null, areJobs = true): void {
  batch(() => {
    chosen.value = names;
    // Other jobs logged at other times.
    if (areJobs) moment.value = null;
    leftOut.value = [];
  });
}

export function chooseEnsemble(name: string): void {
  batch(() => {
    ensembleName.value = name;
    chooseMembers(null);
  });
}
