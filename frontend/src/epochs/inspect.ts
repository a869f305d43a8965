// The ways into a curve's batches.
import { signal } from "@preact/signals";
import type { Curve } from "../api/types";
import type { Range } from "../chart/model";
import { hasEpochs, plot, positionsOf } from "./plotted";
import { type Axis, inspection } from "./state";

/** Counts the times that batches were asked for. The panel scrolls into view on each, but not when a link opens it. */
export const inspectRequests = signal(0);

export function inspect(metric: string, curve: Curve, range: Range | null, step: number | null = null): void {
  inspection.value = { metric, experiment: curve.experiment, split: curve.split, label: curve.label, range, step };
  inspectRequests.value++;
}

/** Without epochs, a twentieth of the run stands in for one. */
function stepsAround(curve: Curve, step: number): Range {
  const steps = curve.by_step?.step ?? [];
  const reach = Math.max(10, Math.round(((steps.at(-1) ?? 0) - (steps[0] ?? 0)) / 40));
  return [Math.max(Math.min(steps[0] ?? step, step), step - reach), step + reach];
}

export function inspectBatch(metric: string, curve: Curve, { epoch, step }: { epoch: number | null; step: number }) {
  inspect(metric, curve, epoch === null ? stepsAround(curve, step) : [epoch, epoch + 1], step);
}

/** A validation curve often has no batches of its own; a click on it opens those of its experiment's training. */
export function batchesBehind(curve: Curve, curves: Curve[]): Curve | undefined {
  const isSibling = (other: Curve) =>
    other.experiment === curve.experiment && other.label === curve.label && hasEpochs(other) === hasEpochs(curve);
  return curve.batches ? curve : curves.find((other) => other.batches && isSibling(other));
}

/** Opens `target`'s batches at the place of one of `curve`'s rows. */
export function inspectRow(metric: string, curve: Curve, row: number, target = curve): void {
  const epoch = curve.epoch[row];
  inspect(
    metric,
    target,
    epoch === undefined ? stepsAround(target, curve.by_step?.step[row] ?? 0) : [epoch, epoch + 1],
  );
}

/** Opens the batches under a dragged range: of the curve that is open already, or else of the first that has any. */
export function inspectRange(metric: string, curves: Curve[], axis: Axis, [from, to]: Range): void {
  const isOpen = ({ experiment, split }: Curve) =>
    Number(experiment === inspection.value?.experiment && split === inspection.value.split);
  for (const curve of curves.filter(({ batches }) => batches).sort((a, b) => isOpen(b) - isOpen(a))) {
    const { x, pick } = plot(curve, axis);
    const covered = pick(positionsOf(curve, hasEpochs(curve) ? "epoch" : "step")).filter(
      (_, index) => from <= (x[index] as number) && (x[index] as number) <= to,
    ) as number[];
    if (covered.length === 0) continue;
    inspect(metric, curve, [Math.min(...covered), Math.max(...covered) + 1]);
    return;
  }
}
