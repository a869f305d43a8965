import { expect, test } from "vitest";
import type { Phase } from "../api/wire/phases";
import { curve } from "../testing";
import { phaseSettings, phaseSpans } from "./phases";

const phase = (optimizer: string, first: number | null, last: number | null): Phase => ({
  ...{
    optimizer,
    backend: null,
    first_step: first,
    last_step: last,
    settings: [],
    options: {},
    backend_options: {},
    notes: [],
    source: null,
  },
  ...{ from_x: first === null ? null : first / 10, to_x: last === null ? null : last / 10 },
  ...{ stop_reason: null, stop: null, dtype: null, ranks: null, batch_size: null, effective_batch_size: null },
});
const extents = (phases: Phase[]) =>
  phaseSpans(phases, curve("a", [4, 3, 2, 1]), "step").map(({ label, from, to }) => [label, from, to]);

test("a phase that is still running is shaded to the end of the curve", () => {
  expect(extents([phase("adam", 0, 20), phase("L-BFGS", 20, null)])).toEqual([
    ["adam", 0, 20],
    ["L-BFGS", 20, 40],
  ]);
});

test("one optimizer, also under Horovod, and phases with no steps give no shade", () => {
  expect(extents([phase("adam", 0, 40), phase("Horovod", 0, 40)])).toEqual([]);
  expect(extents([phase("adam", null, null), phase("L-BFGS", null, null)])).toEqual([]);
});

test("an optimizer that is used twice keeps both its sets of settings", () => {
  const twice = [
    { ...phase("adam", 0, 1), dtype: "float32" },
    { ...phase("adam", 1, 2), dtype: "float64" },
  ];
  expect(phaseSettings(twice)).toEqual({
    optimizer: "adam",
    precision: "float32",
    "phase 2: optimizer": "adam",
    "phase 2: precision": "float64",
  });
});
