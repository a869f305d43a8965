import { expect, test } from "vitest";
import type { Ensemble, Layer } from "../api/types";
import { buildTree, flatten, levelsThatFit, search } from "./tree";
import { shapeOf } from "./WeightView";

const layer = (name: string, ...layers: Layer[]): Layer => ({ name, type: null, params: 0, layers });
const members = [layer("a", layer("block", layer("conv"), layer("norm"))), layer("b", layer("head"))];
const roots = buildTree({ members, layers: [] } as unknown as Ensemble);

test("a search keeps the way down to each match and nothing else", () => {
  expect(flatten(search(roots, (text) => text === "norm")).map((node) => node.layer.name)).toEqual([
    "a",
    "block",
    "norm",
  ]);
});

test("the tree opens as deep as fits", () => {
  expect([1, 3, 4, 6].map((rows) => levelsThatFit(roots, rows))).toEqual([0, 0, 1, Infinity]);
});

test("the weights of heads that differ have no one shape", () => {
  expect([
    shapeOf(1),
    shapeOf([
      [1, 2, 3],
      [4, 5, 6],
    ]),
    shapeOf([[1, 2], [3]]),
    shapeOf([1, [2]]),
  ]).toEqual([[], [2, 3], null, null]);
});
