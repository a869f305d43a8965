// What "Size against quality" can take as a run's cost.
import type { Standings } from "../api/types";
import { formatCount, formatDuration, formatNumber } from "../text/format";
import type { Entry } from "./ranking";

export interface Cost {
  key: string;
  title: string;
  of(entry: Entry): number | null | undefined;
  format(cost: number): string;
}

const counted = (key: "params" | "multiply_adds" | "leaves", title: string): Cost => ({
  key,
  title,
  of: ({ ensemble }) => ensemble?.[key],
  format: (cost) => `${formatCount(cost)} ${title.toLowerCase()}`,
});

export const PARAMETERS = counted("params", "Parameters");
export const BUILT_IN: Cost[] = [
  PARAMETERS,
  counted("multiply_adds", "Multiply-adds"),
  counted("leaves", "Leaves"),
  { key: "seconds", title: "Training time", of: ({ experiment }) => experiment.seconds, format: formatDuration },
];

export const METRIC = "metric:";

/** Each run's last value of a logged metric, such as latency. */
export function loggedCost(metric: string, standings: Standings | undefined): Cost {
  const lasts = new Map(standings?.rows.map(({ experiment, last }) => [experiment, last]));
  return {
    key: METRIC + metric,
    title: metric,
    of: ({ experiment }) => lasts.get(experiment.name),
    format: (cost) => `${metric} ${formatNumber(cost)}`,
  };
}

/** The size that most runs have, or else their time. */
export function usualCost(entries: Entry[]): Cost {
  const having = (cost: Cost) => entries.filter((entry) => cost.of(entry) && entry.best !== null).length;
  const [size] = BUILT_IN.slice(0, -1).sort((a, b) => having(b) - having(a));
  return size && having(size) > 0 ? size : (BUILT_IN.find(having) ?? PARAMETERS);
}
