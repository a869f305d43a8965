import { expect, test } from "vitest";
import { embeddedBackend, unpacked } from "./embedded";
import type { ReportData } from "./types";

function backend(total: number) {
  const batches = { id: { total, x: [0, 0.5, 1, 1.5], step: [0, 1, 2, 3], value: [4, 3, 2, 1] } };
  return embeddedBackend({ batches, curves: {} } as unknown as ReportData);
}

test("a report cuts a range out of its batches, and does not call thinned points complete", async () => {
  const request = { id: "id", axis: "epoch" as const, from: 1, to: 2, limit: 100 };
  expect(await backend(4).batches(request, [])).toMatchObject({ total: 2, step: [2, 3], value: [2, 1] });
  expect((await backend(400).batches(request, [])).total).toBe(Infinity);
});

test("a report says what it does not hold", async () => {
  await expect(backend(4).curves({ metric: "constructor", runs: [], axis: "epoch" }, [])).rejects.toThrow(
    "does not hold the curves of constructor",
  );
});

test("tables become records again, and a run that is named like their mark stays a name", () => {
  const packed = { rows: ["@table", ["a", "b"], [1, ["@table", ["c"], [2], [3]]], [null, []]], runs: ["@table", "x"] };
  expect(unpacked(packed, [])).toEqual({
    rows: [
      { a: 1, b: [{ c: 2 }, { c: 3 }] },
      { a: null, b: [] },
    ],
    runs: ["@table", "x"],
  });
});

test("a text that was written once comes back wherever it stood", () => {
  const packed = { svg: ["@text", 1], rows: ["@table", ["why"], [["@text", 0]], ["short"]], runs: ["@text", "0"] };
  expect(unpacked(packed, ["because", "<svg/>"])).toEqual({
    svg: "<svg/>",
    rows: [{ why: "because" }, { why: "short" }],
    runs: ["@text", "0"],
  });
});
