import { batch, computed } from "@preact/signals";
import { linked } from "../state/link";
import { openView } from "../state/navigation";
import { isCount, isFlag, isNumber, isRange, isText, listOf, oneOf, orNull, shaped } from "../state/shapes";
import { type Condition, conditionText, parseCondition } from "./where";

// Null leaves the choice to the view.
export const metric = linked("metric", null, orNull(isText));
export const split = linked("split", null, orNull(oneOf("train", "validation", "test")));
export const goal = linked("goal", null, orNull(oneOf("min", "max")));
/** Further metrics, shown at each row's best epoch. */
export const extraMetrics = linked("columns", null, orNull(listOf(isText)));
/** The experiments in Differences; the first is the baseline. */
export const picked = linked("diff", null, orNull(listOf(isText)));
/** The two groups whose difference is tested. */
export const pair = linked("pair", null, orNull(listOf(isText)));

export const filter = linked("filter", "", isText);
/** Conditions on hyperparameters, as `--where` takes them. */
export const where = linked("where", [], listOf(isText));
export const conditions = computed(() => where.value.flatMap((text) => parseCondition(text) ?? []));
/** The lowest and the highest best value to keep. They may be equal. */
export const scoreRange = linked(
  "scores",
  null,
  orNull((value): value is [number, number] => listOf(isNumber)(value) && value.length === 2),
);

export function setConditions(name: string, chosen: Condition[]): void {
  where.value = [...conditions.value.filter((other) => other.name !== name), ...chosen].map(conditionText);
}

/** The hyperparameters that are columns. */
export const hparamColumns = linked("hparams", null, orNull(listOf(isText)));
/** The first run of the sweep that is shown. */
export const sweep = linked("sweep", null, orNull(isText));
export const sort = linked(
  "sort",
  null,
  orNull(shaped<{ column: string; descending: boolean }>({ column: isText, descending: isFlag })),
);
/** How many rows of the leaderboard are listed. */
export const rowLimit = linked("rows", null, orNull(isCount));
export const allEffects = linked("allEffects", false, isFlag);
export const folded = linked("fold", false, isFlag);

/** `seed`, `pattern`, or `hparam:NAME,NAME`. */
export const groupBy = linked("group", "seed", isText);
export const pattern = linked("pattern", "", isText);
export const band = linked("band", "std", oneOf("std", "interval", "range"));
export const logScale = linked("logY", false, isFlag);
export const onlyDifferences = linked("changedOnly", false, isFlag);
export const groupsZoom = linked("groupsZoom", null, orNull(isRange));
/** The key of what "Size against quality" takes as the cost. */
export const cost = linked("cost", null, orNull(isText));
export const sizeZoom = linked("sizeZoom", null, orNull(isRange));

/** Null is the default one. What was chosen for the metric before does not carry over. */
export function chooseMetric(name: string | null): void {
  batch(() => {
    metric.value = name;
    for (const choice of [split, goal, sort, scoreRange]) choice.value = null;
  });
}

/** Goes to the leaderboard of all runs, by the default metric. */
export function compareByDefault(): void {
  openView("compare", () => {
    chooseMetric(null);
    filter.value = "";
    where.value = [];
  });
}
