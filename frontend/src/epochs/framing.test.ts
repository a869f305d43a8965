import { expect, test } from "vitest";
import { curve } from "../testing";
import { framingOf, needsLogScale } from "./framing";

function cutRuns(...lengths: number[]) {
  const curves = lengths.map((length, index) => curve(`run ${index}`, Array(length).fill(1)));
  return framingOf(curves, "epoch", null, false).longer.length;
}

test("only a minority of long runs is cut, and never for the sake of trials", () => {
  expect([cutRuns(100, 5), cutRuns(100, 5, 5, 5), cutRuns(900, 900, 20, 20), cutRuns(900, 20, 20)]).toEqual([
    0, 0, 0, 1,
  ]);
});

test("metrics of very different sizes share a log scale", () => {
  expect(needsLogScale([[curve("a", [2, 1])], [curve("a", [0.001, 0.001])]])).toBe(true);
  expect(needsLogScale([[curve("a", [2, 1])], [curve("a", [0.5, 0.9])]])).toBe(false);
});
