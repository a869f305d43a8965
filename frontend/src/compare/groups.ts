import type { Experiment, Goal } from "../api/types";
import { groupBy, own } from "../collections";
import { compile } from "../text/match";
import { labelOf } from "./hparams";
import { betterFirst, type Entry } from "./ranking";
import { type Summary, summarize } from "./statistics";

export const HPARAM = "hparam:";
export const hparamsIn = (rule: string) =>
  rule.startsWith(HPARAM) ? rule.slice(HPARAM.length).split(",").filter(Boolean) : [];

export interface Group {
  name: string;
  entries: Entry[];
  /** Of the entries' best values. */
  best: Summary | null;
}

/** Names an experiment's group. One that the rule says nothing about is a group of its own. */
export function groupNamer(rule: string, pattern: string): (experiment: Experiment) => string {
  if (rule.startsWith(HPARAM)) {
    const keys = hparamsIn(rule);
    return ({ name, hparams }) => (keys.some((key) => own(hparams, key) !== undefined) ? labelOf(hparams, keys) : name);
  }
  if (rule !== "pattern") return ({ group }) => group;
  const expression = pattern ? compile(pattern) : null;
  return ({ name }) => {
    const match = expression?.exec(name);
    return (match && (match.length > 1 ? match.slice(1).filter(Boolean).join(" · ") : match[0])) || name;
  };
}

/** Best mean first. */
export function groupEntries(entries: Entry[], nameOf: (experiment: Experiment) => string, goal: Goal): Group[] {
  const order = betterFirst(goal);
  return [...groupBy(entries, ({ experiment }) => nameOf(experiment))]
    .map(([name, members]) => ({ name, entries: members, best: summarize(members.map(({ best }) => best)) }))
    .sort((a, b) => order(a.best?.mean ?? null, b.best?.mean ?? null));
}

/** Those whose loss blew up, or whose score ends in NaN or infinity. */
export const divergedIn = ({ entries }: Group) =>
  entries.filter((entry) => entry.ends_nonfinite || entry.experiment.status === "diverged").length;

/** Runs that are equal in every point are one result, whatever their names say of seeds. */
export function withoutReruns({ entries }: Group): Entry[] {
  const inOrder = entries.toSorted((a, b) => (a.experiment.name < b.experiment.name ? -1 : 1));
  return [...groupBy(inOrder, (entry) => entry.same_as ?? entry.experiment.name).values()].map(
    ([first]) => first as Entry,
  );
}

/** Those that never had a finite value, and so are in no mean. */
export const failedIn = ({ entries }: Group) =>
  entries.filter((entry) => entry.ends_nonfinite && entry.best === null).length;
