import { expect, test } from "vitest";
import { formatDuration, formatNumber, formatShape, formatTick } from "./format";
import { matcher } from "./match";

test("numbers keep four significant digits, and a missing one is a dash", () => {
  expect([0.5, 1234567, 1.5e-7, 0, null].map((value) => formatNumber(value))).toEqual([
    "0.5000",
    "1,234,567",
    "1.500e-7",
    "0",
    "–",
  ]);
});

test("a tick is shortened only where that loses nothing", () => {
  expect([20000, 20010, 0.1 + 0.2].map(formatTick)).toEqual(["20K", "20010", "0.3"]);
});

test("a duration never rounds up to sixty", () => {
  expect([59.99, 3599.7, 7199].map(formatDuration)).toEqual(["1 min 0 s", "1 h 0 min", "2 h 0 min"]);
});

test("a layer with several outputs shows each shape", () => {
  expect(
    formatShape([
      [null, 3],
      [null, 4],
    ]),
  ).toBe("(None, 3), (None, 4)");
});

test("a filter is a pattern in any case, or plain text where it is no pattern", () => {
  expect([matcher("^VAL")("val_loss"), matcher("^val")("interval"), matcher("run[")("run[1]")]).toEqual([
    true,
    false,
    true,
  ]);
});
