import { batch } from "@preact/signals";
import { linked } from "../state/link";
import { isNumber, isText, listOf, orNull } from "../state/shapes";

/** Null shows the first ensemble. */
export const ensembleName = linked("ensemble", null, orNull(isText));
/** Null follows the latest predictions. */
export const moment = linked("moment", null, orNull(isNumber));
/** The members that are ticked off, by name. */
export const leftOut = linked("without", [], listOf(isText));

export function chooseEnsemble(name: string): void {
  batch(() => {
    ensembleName.value = name;
    moment.value = null;
    leftOut.value = [];
  });
}
