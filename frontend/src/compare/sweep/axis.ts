// Where the values of one hyperparameter, or of the score, lie along an axis.
import { clamp } from "../../chart/model";
import { present, unique } from "../../collections";
import { bySetting, formatSetting, settingText, type Value } from "../hparams";
import type { Entry } from "../ranking";
import type { Condition } from "../where";

export interface Axis {
  name: string;
  /** In order. */
  values: Value[];
  /** From 0 to 1. */
  place(value: Value): number;
  ticks: Value[];
}

const MOST_TICKS = 8;
/** Positive numbers that span more than this factor are drawn by their logarithms. */
const LOG_RATIO = 50;

/** A grid's few values stand at even distances. `isMeasure` keeps a score in proportion, however few there are. */
export function axisOf(name: string, all: Value[], isMeasure = false): Axis {
  const values = unique(all).sort(bySetting);
  const numbers = values.filter((value) => typeof value === "number");
  if (numbers.length < 2 || (numbers.length <= MOST_TICKS && !isMeasure)) {
    const places = new Map(values.map((value, index) => [value, (index + 0.5) / values.length]));
    const every = Math.ceil(values.length / MOST_TICKS);
    const ticks = values.filter((_, index) => index % every === 0);
    return { name, values, ticks, place: (value) => places.get(value) ?? 0 };
  }
  const [low, high] = [numbers[0] as number, numbers.at(-1) as number];
  const scaled = low > 0 && high / low > LOG_RATIO ? Math.log : (value: number) => value;
  // Words among numbers, such as `auto`, stand beyond them.
  const words = values.slice(numbers.length);
  const room = words.length ? 0.7 : 0.92;
  const place = (value: Value) =>
    typeof value === "number"
      ? 0.04 + (room * (scaled(value) - scaled(low))) / (scaled(high) - scaled(low))
      : 0.78 + (0.22 * (words.indexOf(value) + 0.5)) / words.length;
  return { name, values, place, ticks: [low, high, ...words.slice(0, 2)] };
}

/** It is fitted to the runs that did not diverge. A score beyond theirs stands just past the end. */
export function scoreAxis(name: string, entries: Pick<Entry, "best" | "experiment">[]): Axis {
  const scoresOf = (some: typeof entries) => some.map(({ best }) => best);
  const sound = scoresOf(entries.filter(({ best, experiment }) => best === null || experiment.status !== "diverged"));
  const axis = axisOf(name, unique(sound.filter(present)).length > 1 ? sound : scoresOf(entries), true);
  // A log scale has no place for a negative score, which lies below all others.
  return { ...axis, place: (value) => clamp(axis.place(value) || 0, 0, 1) };
}

export const valuesBetween = (axis: Axis, from: number, to: number) =>
  axis.values.filter((value) => from <= axis.place(value) && axis.place(value) <= to);

/** What `--where` would take to keep just these values. */
export function conditionsFor(name: string, values: Value[]): Condition[] {
  const logged = values.filter((value) => value !== undefined);
  const condition = (sign: string, value: Value) => ({ name, sign, value: settingText(value) });
  return logged.length > 1 && logged.every((value) => typeof value === "number")
    ? [condition(">=", logged[0]), condition("<=", logged.at(-1))]
    : logged.map((value) => condition("=", value));
}

/** Values often differ at their ends, as paths and names of classes do. */
export function clipped(text: string, letters: number): string {
  const start = Math.floor((letters - 1) / 3);
  return text.length <= letters ? text : `${text.slice(0, start)}…${text.slice(start + 1 - Math.max(letters, 2))}`;
}

export const tickText = (value: Value, letters: number) =>
  typeof value === "number" ? formatSetting(value) : clipped(settingText(value), letters);
