// What was set in the tab, as lines for `tb-ensemble.toml`.
import type { Goal } from "../api/types";
import {
  globOfSplit,
  type HparamChoice,
  literalGlob,
  type Parting,
  type SplitOfTag,
  type StepsPerEpoch,
} from "../state/reading";

export interface Chosen {
  steps: StepsPerEpoch[];
  splits: SplitOfTag[];
  partAt: Parting[];
  hparams: HparamChoice[];
  apart: string[];
  restarts: string | null;
  metric: string | null;
  goals: [metric: string, goal: Goal][];
}

/** TOML's strings are JSON's, but for one more character that must be escaped. */
const text = (value: string) => JSON.stringify(value).replaceAll("\x7f", "\\u007f");
const glob = (name: string) => text(literalGlob(name));
const table = (name: string, lines: string[]) => (lines.length ? [`[${name}]`, ...lines].join("\n") : "");

export function tomlOf({ steps, splits, partAt, hparams, apart, restarts, metric, goals }: Chosen): string {
  const top = [
    metric !== null && `metric = ${text(metric)}`,
    restarts !== null && `restarts = ${text(restarts)}`,
    apart.length > 0 && `apart = [${apart.map(glob).join(", ")}]`,
  ];
  const parts = [
    top.filter(Boolean).join("\n"),
    table(
      "steps_per_epoch",
      steps.map((one) => `${one.experiment === null ? '"*"' : glob(one.experiment)} = ${one.steps}`),
    ),
    table(
      "splits",
      splits.map((one) => `${text(globOfSplit(one))} = ${text(one.split)}`),
    ),
    table(
      "part_at",
      partAt.map((one) => `${glob(one.run)} = [${one.steps.join(", ")}]`),
    ),
    table(
      "hparams",
      hparams.map(({ name, counts }) => `${text(name)} = ${text(counts)}`),
    ),
    table(
      "goals",
      goals.map(([name, goal]) => `${glob(name)} = ${text(goal)}`),
    ),
  ];
  return parts.filter(Boolean).join("\n\n");
}
