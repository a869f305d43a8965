import { expect, test } from "vitest";
import type { Ensemble, Layer } from "../../api/types";
import { experiment } from "../../testing";
import { align } from "./align";
import { architectureSection } from "./layers";
import { settingSections } from "./settings";

const dense = (name: string, units: number): Layer => ({ name, type: "Dense", units, params: units });

function model(...layers: Layer[]): Ensemble {
  const member = { name: "m", iteration: null, params: 1, at_least: false, mixture_weight: null, run: null, layers };
  const empty = {
    bytes: null,
    trainable_params: null,
    frozen_params: null,
    combiner: null,
    bias: null,
    notes: [],
    layers: [],
    iterations: [],
  };
  return { run: "", source: "keras", params: 1, at_least: false, members: [member], ...empty };
}

const changes = (ensembles: (Ensemble | undefined)[]) =>
  architectureSection(ensembles)
    .rows.filter(({ heading }) => !heading)
    .map(({ cells }) => cells.at(-1)?.change);

test("three lists line up, each in its own order", () => {
  const rows = align([[..."abc"], [..."ac"], [..."xabd"]], (a, b) => Number(a === b));
  expect(rows.map((row) => row.map((item) => item ?? "-").join(""))).toEqual(["--x", "aaa", "b-b", "cc-", "--d"]);
});

test("an inserted layer does not shift the ones after it", () => {
  const dropout = { name: "drop", type: "Dropout", params: 0 };
  const [before, after] = [model(dense("a", 8), dense("b", 2)), model(dense("a", 16), dropout, dense("b", 2))];
  expect(changes([before, after])).toEqual(["changed", "added", "same"]);
  expect(changes([after, before])).toEqual(["changed", "removed", "same"]);
});

test("a layer that was only numbered differently is the same", () => {
  expect(changes([model(dense("dense", 8)), model(dense("dense_7", 8))])).toEqual(["same"]);
});

test("a run that logged no model has not removed its layers", () => {
  expect(changes([model(dense("a", 8)), model(dense("a", 8)), undefined])).toEqual(["unknown"]);
});

test("only the hyperparameters that differ are listed", () => {
  const [section] = settingSections([
    experiment("a", { hparams: { lr: 0.1, size: 8 } }),
    experiment("b", { hparams: { lr: 0.2, size: 8, decay: 0 } }),
  ]);
  expect(section?.rows.map(({ label, cells }) => [label, cells[1]?.change])).toEqual([
    ["decay", "added"],
    ["lr", "changed"],
  ]);
});
