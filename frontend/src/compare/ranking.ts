// The leaderboard's rows, as the server worked them out, each beside its experiment.
import type { DrawnStanding, EnsembleBrief, Experiment, Goal, Overview, Standings } from "../api/types";

export interface Entry extends Omit<DrawnStanding, "experiment"> {
  experiment: Experiment;
  ensemble: EnsembleBrief | undefined;
}

export interface Ranking extends Omit<Standings, "rows" | "metric"> {
  metric: string;
  /** Best first; those without a value go last. */
  entries: Entry[];
}

export const wholeExperiments = ({ experiments }: Overview) => experiments.filter(({ parent }) => parent === null);

/** Orders the better value first, and a missing one last. */
export function betterFirst(goal: Goal) {
  return (a: number | null, b: number | null) =>
    a === null || b === null ? Number(a === null) - Number(b === null) : goal === "min" ? a - b : b - a;
}

/** The two may be a moment apart while the logs grow, so a row whose experiment is not known yet waits. */
export function rankingOf(overview: Overview, { rows, metric, ...rest }: Standings): Ranking {
  const experiments = new Map(overview.experiments.map((experiment) => [experiment.name, experiment]));
  const ensembles = new Map(overview.ensembles.map((brief): [string | null, EnsembleBrief] => [brief.run, brief]));
  const entries = rows.flatMap((row): Entry[] => {
    const experiment = experiments.get(row.experiment);
    return experiment ? [{ ...row, experiment, ensemble: ensembles.get(experiment.model) }] : [];
  });
  return { ...rest, metric: metric ?? "", entries };
}
