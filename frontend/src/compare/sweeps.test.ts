import { expect, test } from "vitest";
import { shortener } from "../text/names";
import names from "../text/names.cases.json";
import { labelOf } from "./hparams";
import { differenceOf, type Score } from "./statistics";
import { axisOf, conditionsFor, valuesBetween } from "./sweep/axis";
import cases from "./sweeps.cases.json";
import { type Condition, conditionText, parseCondition, satisfies } from "./where";

test.each(cases.differences)("the test of two groups: $what", ({ first, second, expected }) => {
  const close = Object.entries(expected).map(([key, v]) => [key, typeof v === "number" ? expect.closeTo(v, 8) : v]);
  expect(differenceOf(first as Score[], second as Score[])).toMatchObject(Object.fromEntries(close));
});

test.each(cases.where)("$conditions keeps $kept", ({ conditions, kept }) => {
  const parsed = conditions.map(parseCondition) as Condition[];
  const passing = Object.entries(cases.runs).filter(([, hparams]) => satisfies(hparams, parsed));
  expect(passing.map(([name]) => name).join("")).toBe(kept);
});

test.each(cases.malformed)("%s is no condition", (text) => expect(parseCondition(text)).toBeNull());

test("a group has the name that the command gives it", () => {
  expect(Object.values(cases.runs).map((run) => labelOf(run, cases.labels.names))).toEqual(cases.labels.expected);
});

test.each(names)("long names: $what", (one) => expect(one.names.map(shortener(one.names, "logs"))).toEqual(one.short));

test("a brush becomes a range of numbers, or a choice of words", () => {
  const brushed = (values: (string | number)[]) =>
    conditionsFor("x", valuesBetween(axisOf("x", values), 0.4, 1)).map(conditionText);
  expect(brushed([0.1, 10, 1])).toEqual(["x>=1", "x<=10"]);
  expect(brushed(["sgd", "adam", "lion"])).toEqual(["x=lion", "x=sgd"]);
});
