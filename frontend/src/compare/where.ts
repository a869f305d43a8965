// Conditions on hyperparameters, such as `lr<=0.01`. A report filters by itself, so this is a twin of compare/where.py,
// and both are held to sweeps.cases.json.
import { own } from "../collections";
import { roundedSetting } from "../text/format";
import type { Hparams } from "./hparams";

export interface Condition {
  name: string;
  sign: string;
  value: string;
}

const CONDITION = /^([^<>!=]+)(<=|>=|!=|==?|<|>)(.*)$/s;
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const ORDERS: Record<string, (a: number, b: number) => boolean> = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};
// PyTorch logs True as 1, and None as a word.
const SPELLINGS: Record<string, string> = { true: "1", false: "0", none: "null" };

/** Null for one that is malformed. */
export function parseCondition(text: string): Condition | null {
  const [, name = "", sign = "", value = ""] = (CONDITION.exec(text) ?? []).map((part) => part.trim());
  return !name || (sign in ORDERS && !NUMBER.test(value)) ? null : { name, sign: sign.replace("==", "="), value };
}

export const conditionText = ({ name, sign, value }: Condition) => name + sign + value;

function comparable(text: string): string | number {
  const plain = own(SPELLINGS, text.toLowerCase()) ?? text.toLowerCase();
  return NUMBER.test(plain) ? Number(plain) : plain;
}

function holds({ name, sign, value }: Condition, hparams: Hparams): boolean {
  if (own(hparams, name) === undefined) return false;
  const [exact, wanted, order] = [comparable(String(hparams[name])), comparable(value), ORDERS[sign]];
  // People type what a cell shows.
  const logged = typeof exact === "number" && roundedSetting(exact) === wanted ? wanted : exact;
  if (order) return typeof logged === "number" && order(logged, Number(value));
  return (logged === wanted) === (sign === "=");
}

/** All must hold, but of several `=` for one name, one is enough. A run that lacks the name fails. */
export function satisfies(hparams: Hparams, conditions: Condition[]): boolean {
  const met = new Set(conditions.filter((one) => one.sign === "=" && holds(one, hparams)).map(({ name }) => name));
  return conditions.every((one) => (one.sign === "=" ? met.has(one.name) : holds(one, hparams)));
}
