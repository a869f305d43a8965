// The leaderboard's numbers. They follow the same rules as `tb-ensemble compare`, and a browser test holds them equal.
import type { Curve, Curves, EnsembleBrief, Experiment, Goal, Overview, Split } from "../api/types";

export interface Entry {
  experiment: Experiment;
  ensemble: EnsembleBrief | undefined;
  /** The curve that is ranked. */
  curve: Curve | undefined;
  best: number | null;
  bestEpoch: number | null;
  last: number | null;
  /** Validation minus train, at the best epoch. */
  gap: number | null;
}

export interface Ranking {
  metric: string;
  goal: Goal;
  split: Split;
  /** Best first; those without a value go last. */
  entries: Entry[];
}

export function mainCurves({ curves }: Curves, split: Split): Map<string, Curve> {
  const main = curves.filter((curve) => curve.role === "main" && curve.split === split);
  return new Map(main.map((curve) => [curve.experiment, curve]));
}

export const wholeExperiments = ({ experiments }: Overview) => experiments.filter(({ parent }) => parent === null);

/** Training values are ranked only where nobody validated, since they would beat any validation value. */
export function rankedSplit(curves: Curves, experiments: Experiment[]): Split {
  const [validated, tested] = [mainCurves(curves, "validation"), mainCurves(curves, "test")];
  if (experiments.some(({ name }) => validated.has(name))) return "validation";
  // Many a loop calls its validation `test`; a figure logged once is a final result instead.
  return experiments.some(({ name }) => (tested.get(name)?.epoch.length ?? 0) > 1) ? "test" : "train";
}

/** The epoch's value, if the epoch is finished and all its points are finite. */
export const soundValue = (curve: Curve, row: number) =>
  curve.partial[row] || curve.nonfinite[row] ? null : (curve.value[row] ?? null);

export const valueAt = (curve: Curve | undefined, epoch: number | null) =>
  curve && epoch !== null ? soundValue(curve, curve.epoch.indexOf(epoch)) : null;

/** Orders the better value first, and a missing one last. */
export function betterFirst(goal: Goal) {
  return (a: number | null, b: number | null) =>
    a === null || b === null ? Number(a === null) - Number(b === null) : goal === "min" ? a - b : b - a;
}

function bestOf(curve: Curve | undefined, goal: Goal): Pick<Entry, "best" | "bestEpoch"> {
  const order = betterFirst(goal);
  const found: Pick<Entry, "best" | "bestEpoch"> = { best: null, bestEpoch: null };
  curve?.epoch.forEach((epoch, row) => {
    const value = soundValue(curve, row);
    if (order(value, found.best) < 0) Object.assign(found, { best: value, bestEpoch: epoch });
  });
  return found;
}

export function rank(overview: Overview, curves: Curves, goal: Goal): Ranking {
  const experiments = wholeExperiments(overview);
  const split = rankedSplit(curves, experiments);
  const [ranked, training] = [mainCurves(curves, split), mainCurves(curves, "train")];
  const firstEnsembles = new Map(overview.ensembles.toReversed().map((brief) => [brief.experiment, brief]));
  const entries = experiments.map((experiment): Entry => {
    const curve = ranked.get(experiment.name);
    const { best, bestEpoch } = bestOf(curve, goal);
    const train = split !== "train" ? valueAt(training.get(experiment.name), bestEpoch) : null;
    const gap = best === null || train === null ? null : best - train;
    const ensemble = firstEnsembles.get(experiment.name);
    return { experiment, ensemble, curve, best, bestEpoch, last: curve?.value.at(-1) ?? null, gap };
  });
  const order = betterFirst(goal);
  return { metric: curves.metric, goal, split, entries: entries.sort((a, b) => order(a.best, b.best)) };
}

/** Why an entry has no best value. */
export function whyUnranked({ curve }: Entry, { metric, split }: Ranking): string {
  if (!curve) return `logs no ${split} ${metric}`;
  return curve.boundaries === "unknown" ? "epochs unknown" : "no finished, finite epoch";
}
