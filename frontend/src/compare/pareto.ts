import type { Goal } from "../api/types";
import { betterFirst, type Entry } from "./ranking";

export interface SizedPoint {
  experiment: string;
  /** Set for a stage of an AdaNet search, with the step at which its value was logged. */
  stage: { iteration: number; step: number } | null;
  run: string;
  params: number;
  /** `params` is only a lower bound. */
  atLeast: boolean;
  value: number;
}

/** One point for an experiment, or one for each decided iteration of a search. */
export function sizedPoints({ experiment, ensemble, stages: ends, best }: Entry): SizedPoint[] {
  if (!ensemble) return [];
  const common = { experiment: experiment.name, run: ensemble.run, atLeast: ensemble.at_least };
  const stages = ends.flatMap(({ value, ...stage }) => {
    const params = ensemble.iterations.find(({ iteration }) => iteration === stage.iteration)?.params;
    return params ? [{ ...common, stage, params, value }] : [];
  });
  // A search's best epoch may belong to a smaller ensemble than its final one.
  if (ensemble.iterations.length > 0) return stages;
  return best !== null && ensemble.params ? [{ ...common, stage: null, params: ensemble.params, value: best }] : [];
}

/** The points that no other beats in both size and value, smallest first. One whose size is uncertain is never on it. */
export function paretoFront(points: SizedPoint[], goal: Goal): SizedPoint[] {
  const order = betterFirst(goal);
  const front: SizedPoint[] = [];
  for (const point of points
    .filter(({ atLeast }) => !atLeast)
    .sort((a, b) => a.params - b.params || order(a.value, b.value))) {
    const last = front.at(-1);
    const ties = last?.params === point.params && last.value === point.value;
    if (!last || ties || order(point.value, last.value) < 0) front.push(point);
  }
  return front;
}
