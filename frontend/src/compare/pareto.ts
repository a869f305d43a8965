import type { Goal } from "../api/types";
import { type Cost, PARAMETERS } from "./costs";
import { betterFirst, type Entry } from "./ranking";

export interface SizedPoint {
  experiment: string;
  /** Set for a stage of an AdaNet search, with the step at which its value was logged. */
  stage: { iteration: number; step: number } | null;
  /** That of its model, if it has one. */
  run: string | null;
  cost: number;
  /** `cost` is only a lower bound. */
  atLeast: boolean;
  value: number;
}

/** One point for an experiment; or, by parameters, one for each decided iteration of a search. */
export function sizedPoints(entry: Entry, kind: Cost): SizedPoint[] {
  const { experiment, ensemble, stages: ends, best } = entry;
  const atLeast = kind === PARAMETERS && Boolean(ensemble?.at_least);
  const common = { experiment: experiment.name, run: ensemble?.run ?? null, atLeast };
  const cost = kind.of(entry);
  if (!ensemble?.iterations.length || kind.key === "seconds") {
    return best !== null && cost != null ? [{ ...common, stage: null, cost, value: best }] : [];
  }
  // A search's best epoch may belong to a smaller ensemble than its final one.
  const last = ensemble.iterations.at(-1);
  return ends.flatMap(({ value, ...stage }) => {
    const then = ensemble.iterations.find(({ iteration }) => iteration === stage.iteration);
    const own = kind === PARAMETERS ? then?.params : then === last ? cost : null;
    return own ? [{ ...common, stage, cost: own, value }] : [];
  });
}

/** The points that no other beats in both cost and value, cheapest first. One whose cost is uncertain is never on it. */
export function paretoFront(points: SizedPoint[], goal: Goal): SizedPoint[] {
  const order = betterFirst(goal);
  const front: SizedPoint[] = [];
  for (const point of points
    .filter(({ atLeast }) => !atLeast)
    .sort((a, b) => a.cost - b.cost || order(a.value, b.value))) {
    const last = front.at(-1);
    const ties = last?.cost === point.cost && last.value === point.value;
    if (!last || ties || order(point.value, last.value) < 0) front.push(point);
  }
  return front;
}
