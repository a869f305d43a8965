import { expect, test } from "vitest";
import type { DrawnStanding, EnsembleBrief, Iteration } from "../api/types";
import { experiment, overview } from "../testing";
import { boardColumns, boardRows, boardTable, sortRows } from "./columns";
import { PARAMETERS } from "./costs";
import { groupEntries, groupNamer } from "./groups";
import { goByEpoch, meanCurve } from "./meanCurve";
import cases from "./meanCurve.cases.json";
import { paretoFront, type SizedPoint, sizedPoints } from "./pareto";
import { type Entry, rankingOf } from "./ranking";

const standing = (name: string, best: number | null, changes: Partial<DrawnStanding> = {}): DrawnStanding => ({
  ...{ experiment: name, best, best_epoch: null, best_step: null, basis: "evaluation", last: null, gap: null },
  ...{ logged_epoch: null, tested: {}, same_as: null },
  ...{ checkpoint: null, behind: null, why_unranked: null, ends_nonfinite: false, shape: [], also: {}, stages: [] },
  ...changes,
});

function ranked(rows: DrawnStanding[], ensembles: EnsembleBrief[] = []) {
  const experiments = rows.map(({ experiment: name }) => experiment(name, { group: name[0], model: name }));
  const head = {
    metric: "loss",
    split: "validation",
    goal: "min",
    goal_is_guess: false,
    why: null,
    caution: null,
    also: {},
    set_aside: {},
  } as const;
  return rankingOf(overview(experiments, ensembles), { ...head, rows, varying: [], sweeps: [], conclusion: [] });
}

test.each(cases)("a group's mean: $what", ({ width, curves, by, points }) => {
  const rows = curves.map((own) => ({ ...own, width, nonfinite: null }));
  expect(goByEpoch(rows)).toBe(by === "epoch");
  const found = meanCurve(rows, by === "epoch").map(({ at, n, mean, std }) => [at, n, mean, std]);
  expect(found).toEqual(points.map((point) => point.map((value) => value && expect.closeTo(value, 6))));
});

test("a pattern groups by what it captures, and leaves other runs alone", () => {
  const nameOf = groupNamer("pattern", "lr_([0-9.]+)");
  expect(["lr_0.1/a", "lr_0.1/b", "other"].map((name) => nameOf(experiment(name)))).toEqual(["0.1", "0.1", "other"]);
  expect(groupNamer("pattern", "(")(experiment("a"))).toBe("a");
});

test("a hyperparameter groups the runs that logged it", () => {
  const nameOf = groupNamer("hparam:lr", "");
  expect([experiment("a", { hparams: { lr: 0 } }), experiment("b")].map(nameOf)).toEqual(["lr=0", "b"]);
});

test("a folded board exports mean, deviation and n, and sorts missing values last", () => {
  const ranking = ranked([standing("a1", 1), standing("a2", 3), standing("b1", 5), standing("c1", null)]);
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
  const point = (cost: number, value: number, atLeast = false): SizedPoint => ({
    experiment: "",
    run: "",
    stage: null,
    cost,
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
    multiply_adds: null,
    trees: null,
    leaves: null,
    source_title: "AdaNet",
    members: 3,
    params: 300,
    at_least: false,
    iterations,
  };
  const stages = [8, 7].map((value, iteration) => ({ iteration, step: 20 + 10 * iteration, value }));
  const points = sizedPoints(ranked([standing("a", 6, { stages })], [search]).entries[0] as Entry, PARAMETERS);
  expect(points.map(({ cost, value }) => [cost, value])).toEqual([
    [100, 8],
    [200, 7],
  ]);
});
