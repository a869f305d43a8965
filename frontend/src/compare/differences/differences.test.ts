import { expect, test } from "vitest";
import type { Ensemble, Layer } from "../../api/types";
import { experiment } from "../../testing";
import { align } from "./align";
import { architectureSection } from "./layers";
import { hparamsSection, optimizersSection } from "./settings";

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
    other_files: [],
    features: [],
  };
  const work = { multiply_adds: null, trees: null, leaves: null };
  return { run: "", source: "keras", params: 1, at_least: false, members: [{ ...member, ...work }], ...work, ...empty };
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
  const section = hparamsSection([
    experiment("a", { hparams: { lr: 0.1, size: 8 } }),
    experiment("b", { hparams: { lr: 0.2, size: 8, decay: 0 } }),
  ]);
  expect(section.rows.map(({ label, cells }) => [label, cells[1]?.change])).toEqual([
    ["decay", "added"],
    ["lr", "changed"],
  ]);
});

const lastCells = (ensembles: Ensemble[]) =>
  architectureSection(ensembles)
    .rows.filter(({ heading }) => !heading)
    .map(({ label, cells }) => [label, cells[1]?.change, cells[1]?.name]);

test("the output pairs with the output, and not with the hidden layer that has its name", () => {
  const deep = model(dense("dense", 128), dense("dense_1", 128), { ...dense("dense_2", 3), params: 387 });
  const shallow = model(dense("dense", 32), { ...dense("dense_1", 3), params: 99 });
  expect(lastCells([deep, shallow])).toEqual([
    ["dense", "changed", "dense"],
    ["dense_1", "removed", undefined],
    ["dense_2", "changed", "dense_1"],
  ]);
});

test("layers that differ only in a setting are changed, and only that setting is written", () => {
  const dropout = (rate: string) => model({ name: "d", type: "Dropout", params: 0, settings: { rate, axis: "1" } });
  const { rows, scope } = architectureSection([dropout("0.1"), dropout("0.5")]);
  expect(rows.at(-1)?.cells[1]).toMatchObject({ change: "changed", text: "Dropout · rate=0.5" });
  expect(scope).toContain("settings in each layer's config");
});

test("a checkpoint's weights go by their paths", () => {
  const leaf = (name: string, size: number): Layer => ({ name, type: null, params: size, weights: [[size]] });
  const block = (name: string, ...layers: Layer[]): Layer => ({ name, type: null, params: 1, layers });
  const before = model(block("0", leaf("q_proj", 8), leaf("k_proj", 8)), leaf("head", 2));
  const after = model(block("0", leaf("q_proj", 4), leaf("v_proj", 8)), leaf("head", 2));
  expect(lastCells([before, after]).map((row) => row.slice(0, 2))).toEqual([
    ["0.q_proj", "changed"],
    ["0.k_proj", "removed"],
    ["0.v_proj", "added"],
    ["head", "same"],
  ]);
  expect(architectureSection([before, after]).scope).toContain("Weights do not show");
});

test("an optimizer is the same in any letter case and from any source", () => {
  const runs = [experiment("a", { hparams: { optimizer: "adam" } }), experiment("b")];
  const against = (optimizer: string) => optimizersSection(runs, [undefined, { optimizer, beta_1: "0.9" }]);
  expect(against("Adam")).toMatchObject({ rows: [], otherwise: "No difference in 1 setting." });
  expect(against("SGD").rows.map(({ label }) => label)).toEqual(["optimizer"]);
});

test("a learning rate among the hyperparameters is a difference of optimizers, whatever else they share", () => {
  const runs = [0.1, 0.0014019054544981851].map((lr) =>
    experiment(`${lr}`, { hparams: { optimizer: "sgd", lr, width: lr } }),
  );
  for (const compiled of [undefined, { optimizer: "SGD" }]) {
    const { rows } = optimizersSection(runs, [compiled, compiled]);
    expect(rows.map(({ label, cells }) => [label, ...cells.map(({ text }) => text)])).toEqual([
      ["lr", "0.1", "0.001402"],
    ]);
  }
});
