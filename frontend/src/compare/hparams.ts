// Hyperparameters as text. `settingText` and `labelOf` are twins of those in compare/hparams.py.
import type { Experiment, Setting } from "../api/types";
import { own } from "../collections";
import { formatRounded } from "../text/format";
import { byName } from "../text/match";

export type Hparams = Experiment["hparams"];
/** Undefined for a run that did not log it. */
export type Value = Setting | undefined;

export const settingText = (value: Value) => (value === undefined ? "not logged" : String(value));

/** For a cell or an axis, where a number that was drawn at random needs only its first digits. */
export const formatSetting = (value: Value) => (typeof value === "number" ? formatRounded(value) : settingText(value));

export const labelOf = (hparams: Hparams, names: string[]) =>
  names.map((name) => `${name}=${settingText(own(hparams, name))}`).join(", ");

/** Numbers first and in their order, then words, then what was not logged. */
export function bySetting(a: Value, b: Value): number {
  const kind = (value: Value) => (typeof value === "number" ? 0 : value === undefined ? 2 : 1);
  if (typeof a === "number" && typeof b === "number") return a - b;
  return kind(a) - kind(b) || byName(String(a), String(b));
}

const lastPart = (name: string) => name.match(/[^./]+([./](name|type|class|_target_))?$/)?.[0] ?? name;

/** `lr` for `model.optimizer.lr`, unless another of `names` ends that way too. */
export const lastPartOf = (name: string, names: string[]) =>
  names.some((other) => other !== name && lastPart(other) === lastPart(name)) ? name : lastPart(name);
