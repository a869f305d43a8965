import type { Experiment, Goal } from "../api/types";
import { groupBy, own } from "../collections";
import { compile } from "../text/match";
import { betterFirst, type Entry, soundValue } from "./ranking";
import { type Summary, summarize } from "./statistics";

export const HPARAM = "hparam:";

export interface Group {
  name: string;
  entries: Entry[];
  /** Of the entries' best values. */
  best: Summary | null;
}

/** Names an experiment's group. One that the rule says nothing about is a group of its own. */
export function groupNamer(rule: string, pattern: string): (experiment: Experiment) => string {
  if (rule.startsWith(HPARAM)) {
    const key = rule.slice(HPARAM.length);
    return ({ name, hparams }) => (own(hparams, key) === undefined ? name : `${key} = ${hparams[key]}`);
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

export interface GroupEpoch extends Summary {
  epoch: number;
}

/** Each epoch over the runs that finished it, so `n` falls where runs end early. */
export function groupEpochs(entries: Entry[]): GroupEpoch[] {
  const values = new Map<number, number[]>();
  for (const { curve } of entries) {
    curve?.epoch.forEach((epoch, row) => {
      const value = soundValue(curve, row);
      if (value === null) return;
      if (!values.get(epoch)?.push(value)) values.set(epoch, [value]);
    });
  }
  return [...values]
    .map(([epoch, ofEpoch]) => ({ epoch, ...(summarize(ofEpoch) as Summary) }))
    .sort((a, b) => a.epoch - b.epoch);
}
