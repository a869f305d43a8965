// Phases as the other views use them: as shade on a chart, and as settings to compare.

import type { Curve, Setting } from "../api/types";
import type { LoggedPhase, Phase } from "../api/wire/phases";
import type { Span } from "../chart/model";
import { placeMoment, positionAt, positionsOf } from "../epochs/plotted";
import type { Axis } from "../epochs/state";
import { INK } from "../ui/theme";

export const phaseColor = (index: number) => (index % 2 ? INK.accent : INK.muted);

/** Horovod wraps another optimizer, and so has no stretch of its own. */
export const stretches = (phases: Phase[]) => phases.filter(({ optimizer }) => optimizer !== "Horovod");

/** A run with one optimizer throughout needs no shade. */
export function phaseSpans(all: Phase[], curve: Curve, axis: Axis): Span[] {
  const phases = stretches(all);
  if (phases.length < 2) return [];
  const end = positionsOf(curve, axis).findLast((position) => position !== null) ?? null;
  return phases.flatMap((phase, index) => {
    const next = phases[index + 1];
    const place = (step: number | null, x: number | null) =>
      step === null ? null : placeMoment(axis, { step, x, seconds: positionAt(curve, "time", step) }, curve);
    const from = place(phase.first_step, phase.from_x);
    const to = place(phase.last_step, phase.to_x) ?? (next ? place(next.first_step, next.from_x) : end);
    return from === null || to === null ? [] : [{ from, to, color: phaseColor(index), label: phase.optimizer }];
  });
}

/** An optimizer that is used again is numbered. */
export function phaseNames(phases: LoggedPhase[]): string[] {
  const uses = new Map<string, number>();
  return phases.map(({ optimizer }) => {
    const use = (uses.get(optimizer) ?? 0) + 1;
    uses.set(optimizer, use);
    return use > 1 ? `${optimizer} (${use})` : optimizer;
  });
}

export function phaseSettings(phases: Phase[]): Record<string, Setting> {
  // By their places and not by their names, so that Adam's learning rate stands beside SGD's.
  const prefix = (index: number) => (index ? `phase ${index + 1}: ` : "");
  const entries = phases.flatMap((phase, index) => {
    const facts: [string, Setting][] = [
      ["optimizer", phase.optimizer],
      ["backend", phase.backend],
      ["precision", phase.dtype],
      ["ranks", phase.ranks],
      ["effective batch size", phase.effective_batch_size],
      ["stop reason", phase.stop_reason],
    ];
    const settings = phase.settings.map(({ name, value }): [string, Setting] => [name, value]);
    return [...settings, ...facts.filter(([, value]) => value !== null)].map(([name, value]) => [
      prefix(index) + name,
      value,
    ]);
  });
  return Object.fromEntries(entries);
}
