import { expect, test } from "vitest";
import type { Curve } from "../api/types";
import { curve, experiment } from "../testing";
import type { Axis } from "./axes";
import { groupsIn, usualDrawing } from "./repeats";

const pointsOf = (curves: Curve[], axis: Axis) =>
  groupsIn(curves, [["group", ["a", "b"]]], axis, "mean")[0]?.lines[0]?.points.map(({ x, value, runs }) => [
    x,
    value,
    runs,
  ]);

test("a run that ends early leaves the mean to the others", () => {
  expect(pointsOf([curve("a", [4, 2]), curve("b", [6, 4, 3])], "epoch")).toEqual([
    [0, 5, 2],
    [1, 3, 2],
    [2, 3, 1],
  ]);
});

test("by time, an epoch stands at its runs' mean time, and the line never turns back", () => {
  const [slow, fast] = [curve("a", [4, 2], { seconds: [50, 100] }), curve("b", [6, 4, 3], { seconds: [10, 20, 30] })];
  expect(pointsOf([slow, fast], "time")).toEqual([
    [30, 5, 2],
    [60, 3, 2],
  ]);
});

test("thinned curves are not averaged", () => {
  expect(pointsOf([curve("a", [4, 2], { total: 900 }), curve("b", [6, 4])], "epoch")).toBeUndefined();
});

test("three sound repeats are averaged unasked, and two are not", () => {
  const seeds = ["a", "b", "c"].map((name) => experiment(name, { group: "group" }));
  expect(usualDrawing(seeds)).toBe("mean");
  expect(usualDrawing([...seeds.slice(1), experiment("d", { group: "group", status: "diverged" })])).toBe("each");
});
