// The ways into a curve's batches.
import { signal } from "@preact/signals";
import type { Curve, RunCurves } from "../api/types";
import type { Range } from "../chart/model";
import { hasEpochs, hasRowPerEpoch, plot, windowAround } from "./plotted";
import { type Axis, inspection } from "./state";

/** A window narrower than this would show a spike with nothing around it. */
const FEWEST_STEPS = 20;

/** Counts the times that batches were asked for. The panel scrolls into view on each, but not when a link opens it. */
export const inspectRequests = signal(0);

/** The batches behind epochs go by epoch, and all others by step. */
export const goesByStep = (curve: Curve) => !hasRowPerEpoch(curve);

export function inspect(metric: string, curve: Curve, range: Range | null, step: number | null = null): void {
  const { experiment, split, label } = curve;
  inspection.value = { metric, experiment, split, label, byStep: goesByStep(curve), range, step };
  inspectRequests.value++;
}

/** The epoch or the window that a moment lies in. */
function rangeAround(curve: Curve, epoch: number | null | undefined, step: number): Range {
  if (epoch != null && !goesByStep(curve)) return [epoch, epoch + 1];
  const spacing = ((curve.step.at(-1) ?? 0) - (curve.step[0] ?? 0)) / Math.max(curve.total - 1, 1);
  const [first, last] = windowAround(step, curve.width);
  const lacking = Math.max(
    0,
    Math.ceil((Math.max(FEWEST_STEPS, 4 * spacing * Number(!curve.count)) - curve.width) / 2),
  );
  return [Math.max(Math.min(first, 0), first - lacking), last + 1 + lacking];
}

/** `logged` is the step of the batch to point out, where the training's own step is another. */
export function inspectBatch(metric: string, curve: Curve, epoch: number | null, step: number, logged = step): void {
  inspect(metric, curve, rangeAround(curve, epoch, step), logged);
}

export function largestSpike(curves: Curve[]) {
  const spikes = curves.flatMap((curve) => curve.spikes.map((spike) => ({ curve, spike })));
  return spikes.sort((a, b) => Math.abs(b.spike.value) - Math.abs(a.spike.value))[0];
}

export function inspectLargestSpike(metric: string, curves: Curve[]): void {
  const { curve, spike } = largestSpike(curves) ?? {};
  if (curve?.batches && spike)
    inspectBatch(metric, curve, spike.x && Math.floor(spike.x), spike.step, spike.logged_step);
}

export function inspectFirstNonfinite(metric: string, { curves, first_nonfinite: first }: RunCurves): void {
  const curve = curves.find(({ split, role }) => split === first?.split && role === "main");
  if (curve?.batches && first) inspectBatch(metric, curve, first.epoch, first.step);
}

/** A validation curve often has no batches of its own; a click on it opens those of its experiment's training. */
export function batchesBehind(curve: Curve, curves: Curve[]): Curve | undefined {
  const isSibling = (other: Curve) =>
    other.experiment === curve.experiment && other.label === curve.label && hasEpochs(other) === hasEpochs(curve);
  return curve.batches ? curve : curves.find((other) => other.batches && isSibling(other));
}

/** Opens `target`'s batches at one of `curve`'s rows. Behind an evaluation are all since the one before. */
export function inspectRow(metric: string, curve: Curve, row: number, target = curve): void {
  const step = curve.step[row] as number;
  const sinceLast: Range = [(curve.step[row - 1] ?? -1) + 1, step + 1];
  const isBetween = target !== curve && goesByStep(target) && sinceLast[0] < step;
  inspect(metric, target, isBetween ? sinceLast : rangeAround(target, curve.epoch?.[row], step));
}

/** Opens the batches under a dragged range: of the curve that is open already, or else of the first that has any. */
export function inspectRange(metric: string, curves: Curve[], axis: Axis, [from, to]: Range): void {
  const isOpen = ({ experiment, split }: Curve) =>
    Number(experiment === inspection.value?.experiment && split === inspection.value.split);
  for (const curve of curves.filter(({ batches }) => batches).sort((a, b) => isOpen(b) - isOpen(a))) {
    const { x, rows } = plot(curve, axis);
    const covered = rows.filter((_, index) => from <= (x[index] as number) && (x[index] as number) <= to);
    const [first, last] = [covered[0], covered.at(-1)];
    if (first === undefined || last === undefined) continue;
    const around = (row: number) => rangeAround(curve, curve.epoch?.[row], curve.step[row] as number);
    inspect(metric, curve, [around(first)[0], around(last)[1]]);
    return;
  }
}
