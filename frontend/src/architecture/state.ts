import { signal } from "@preact/signals";
import { linked } from "../state/link";
import { openView } from "../state/navigation";
import { isNumber, isText, orNull } from "../state/shapes";

/** The run whose ensemble is shown; null for the first. */
export const ensembleRun = linked("model", null, orNull(isText));
/** Null shows the final ensemble. */
export const iteration = linked("iteration", null, orNull(isNumber));
/** One of the run's other files, shown in place of its model. */
export const otherFile = linked("file", null, orNull(isText));
export const layerSearch = linked("layers", "", isText);
export const modelFilter = linked("modelFilter", "", isText);

/** A member that the tree should open and focus. A new object each time, so the same one can be asked for again. */
export const revealed = signal<{ member: number } | null>(null);

export function showEnsemble(run: string, at: number | null = null): void {
  openView("architecture", () => {
    if (run !== ensembleRun.value && at === null) layerSearch.value = "";
    ensembleRun.value = run;
    iteration.value = at;
    otherFile.value = null;
  });
}
