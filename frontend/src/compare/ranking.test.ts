import { expect, test } from "vitest";
import type { Curve, EnsembleBrief, Goal, Iteration } from "../api/types";
import { curve, curves, experiment, overview } from "../testing";
import { boardColumns, boardRows, boardTable, sortRows } from "./columns";
import { groupEntries, groupEpochs, groupNamer } from "./groups";
import { paretoFront, type SizedPoint, sizedPoints } from "./pareto";
import { type Entry, rank } from "./ranking";

function ranked(list: Curve[], goal: Goal = "min", ensembles: EnsembleBrief[] = []) {
  const names = [...new Set(list.map((one) => one.experiment))];
  return rank(
    overview(
      names.map((name) => experiment(name, { group: name[0] })),
      ensembles,
    ),
    curves(...list),
    goal,
  );
}

test("the best epoch is the earliest of equals, and never an unfinished one or one with NaN", () => {
  const flawed = curve("a", [3, 2, 2, 1, 0.5], {
    nonfinite: [0, 0, 0, 1, 0],
    partial: [false, false, false, false, true],
  });
  expect(ranked([flawed]).entries[0]).toMatchObject({ best: 2, bestEpoch: 1, last: 0.5 });
});

test("a run without validation goes last, however low its training loss", () => {
  const { entries } = ranked([curve("a", [0.1], { split: "train" }), curve("b", [2]), curve("c", [3])], "max");
  expect(entries.map((entry) => [entry.experiment.name, entry.best])).toEqual([
    ["c", 3],
    ["b", 2],
    ["a", null],
  ]);
});

test("training is ranked where nobody validated", () => {
  expect(ranked([curve("a", [0.1], { split: "train" })])).toMatchObject({
    split: "train",
    entries: [{ best: 0.1, gap: null }],
  });
});

test("a test curve stands in for validation, but a single test figure does not", () => {
  const train = curve("a", [1, 0.5], { split: "train" });
  expect(ranked([train, curve("a", [3, 2], { split: "test" })])).toMatchObject({
    split: "test",
    entries: [{ best: 2, gap: 1.5 }],
  });
  expect(ranked([train, curve("a", [3], { split: "test" })]).split).toBe("train");
});

test("the gap is taken at the best epoch, even if validation skips epochs", () => {
  const { entries } = ranked([curve("a", [5, 3], { epoch: [1, 3] }), curve("a", [9, 8, 7, 1], { split: "train" })]);
  expect(entries[0]?.gap).toBe(2);
});

test("a group's n falls where a run ends early", () => {
  const { entries } = ranked([curve("a1", [4, 2]), curve("a2", [2])]);
  expect(groupEpochs(entries)).toMatchObject([
    { n: 2, mean: 3 },
    { n: 1, mean: 2, std: null },
  ]);
});

test("a pattern groups by what it captures, and leaves other runs alone", () => {
  const nameOf = groupNamer("pattern", "lr_([0-9.]+)");
  expect(["lr_0.1/a", "lr_0.1/b", "other"].map((name) => nameOf(experiment(name)))).toEqual(["0.1", "0.1", "other"]);
  expect(groupNamer("pattern", "(")(experiment("a"))).toBe("a");
});

test("a hyperparameter groups the runs that logged it", () => {
  const nameOf = groupNamer("hparam:lr", "");
  expect([experiment("a", { hparams: { lr: 0 } }), experiment("b")].map(nameOf)).toEqual(["lr = 0", "b"]);
});

test("a folded board exports mean, deviation and n, and sorts missing values last", () => {
  const ranking = ranked([curve("a1", [1]), curve("a2", [3]), curve("b1", [5]), curve("c1", [null])]);
  const columns = boardColumns(ranking, []);
  const rows = boardRows(groupEntries(ranking.entries, groupNamer("seed", ""), "min"), columns);
  const table = boardTable(sortRows(rows, columns, { column: "best", descending: true }), columns, true);
  expect([table.header, ...table.rows].map((row) => row.slice(0, 4))).toEqual([
    ["group", "n", "best_mean", "best_std"],
    ["b", 1, 5, null],
    ["a", 2, 2, Math.SQRT2],
    ["c", 0, undefined, undefined],
  ]);
});

test("the Pareto front leaves out what is beaten and what has an uncertain size", () => {
  const point = (params: number, value: number, atLeast = false): SizedPoint => ({
    experiment: "",
    run: "",
    stage: null,
    params,
    value,
    atLeast,
  });
  const front = paretoFront([point(30, 1), point(10, 3), point(20, 3), point(10, 4), point(5, 0, true)], "min");
  expect(front).toEqual([point(10, 3), point(30, 1)]);
});

test("each decided iteration of a search is a point with its own size and value", () => {
  const stage = (iteration: number, lastStep: number | null, decided: boolean): Iteration => ({
    ...{ iteration, decided, last_step: lastStep, params: 100 * (iteration + 1) },
    ...{ winner: null, candidates: [], losses: [], grew: null },
  });
  const iterations = [stage(0, 20, true), stage(1, 30, true), stage(2, null, false)];
  const search: EnsembleBrief = {
    run: "a",
    experiment: "a",
    source: "adanet",
    source_title: "AdaNet",
    members: 3,
    params: 300,
    at_least: false,
    iterations,
  };
  const points = sizedPoints(ranked([curve("a", [9, 8, 7, 6])], "min", [search]).entries[0] as Entry);
  expect(points.map(({ params, value }) => [params, value])).toEqual([
    [100, 8],
    [200, 7],
  ]);
});
