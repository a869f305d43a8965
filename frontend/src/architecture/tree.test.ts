import { expect, test } from "vitest";
import type { Ensemble, Layer } from "../api/types";
import { matcher } from "../text/match";
import { buildTree, flatten, isHit, levelsThatFit, search } from "./tree";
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

test("a dotted name finds the layer that it ends in", () => {
  const matches = matcher("block.conv");
  const found = flatten(search(roots, matches));
  expect(found.map((node) => [node.layer.name, isHit(node, matches)])).toEqual([
    ["a", false],
    ["block", false],
    ["conv", true],
  ]);
});

test("the tree opens as deep as fits", () => {
  expect([1, 3, 4, 6].map((rows) => levelsThatFit(roots, rows))).toEqual([0, 0, 1, Infinity]);
});

test("a model's only way down opens even where its rows do not fit", () => {
  const flat = layer("resnet", ...Array.from({ length: 9 }, (_, index) => layer(`conv${index}`, layer("a"))));
  expect(levelsThatFit(buildTree({ members: [flat], layers: [] } as unknown as Ensemble), 4)).toBe(1);
});

test("equal blocks stand as one row with the first under it, until they are unfolded", () => {
  const repeats = { name: "a0 to b1", layers: 2, times: 2, params: 8, multiply_adds: null, at_least: false };
  const model = layer("m", { ...layer("a0"), repeats }, layer("b0"), layer("a1"), layer("b1"), layer("head"));
  const names = (unfolded: boolean) =>
    flatten(buildTree({ members: [model], layers: [] } as unknown as Ensemble, () => unfolded)).map(
      (node) => node.layer.name,
    );
  expect(names(false)).toEqual(["m", "a0 to b1", "a0", "b0", "head"]);
  expect(names(true)).toEqual(["m", "a0 to b1", "a0", "b0", "a1", "b1", "head"]);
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
