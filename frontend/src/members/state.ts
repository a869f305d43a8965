import { batch } from "@preact/signals";
import { linked } from "../state/link";
import { isNumber, isText, listOf, orNull } from "../state/shapes";

/** Null shows the first ensemble. */
export const ensembleName = linked("ensemble", null, orNull(isText));
/** Null follows the latest predictions. */
export const moment = linked("moment", null, orNull(isNumber));
/** The members that are ticked off, by name. */
export const leftOut = linked("without", [], listOf(isText));

/** Null is the ensemble's usual one. */
export const metric = linked("score", null, orNull(isText));
/** The jobs or files that form the ensemble. Null is those that the logs suggest. */
export const chosen = linked("of", null, orNull(listOf(isText)));

export function chooseMembers(names: string[] | null): void {
  batch(() => {
    chosen.value = names;
    moment.value = null;
    leftOut.value = [];
  });
}

export function chooseEnsemble(name: string): void {
  batch(() => {
    ensembleName.value = name;
    chooseMembers(null);
  });
}
