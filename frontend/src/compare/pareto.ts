import type { Curve, Goal } from "../api/types";
import { positionsOf, valuesOf } from "../epochs/plotted";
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

/** The curve's last point with `after < step <= until`. */
function lastPointIn(curve: Curve, after: number, until: number): { step: number; value: number } | null {
  const steps = positionsOf(curve, "step");
  const row = steps.findLastIndex((step) => step !== null && after < step && step <= until);
  const [step, value] = [steps[row], valuesOf(curve)[row]];
  return step == null || value == null ? null : { step, value };
}

/** One point for an experiment, or one for each decided iteration of a search. */
export function sizedPoints({ experiment, ensemble, curve, best }: Entry): SizedPoint[] {
  if (!ensemble || !curve) return [];
  const common = { experiment: experiment.name, run: ensemble.run, atLeast: ensemble.at_least };
  const stages = ensemble.iterations.flatMap(({ iteration, decided, params, last_step: end }, index) => {
    // No later iteration marks the end of the last one.
    const until = end ?? (index === ensemble.iterations.length - 1 ? Infinity : null);
    const after = index === 0 ? -Infinity : ensemble.iterations[index - 1]?.last_step;
    const point = decided && until !== null && after != null ? lastPointIn(curve, after, until) : null;
    return point && params ? [{ ...common, stage: { iteration, step: point.step }, params, value: point.value }] : [];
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
