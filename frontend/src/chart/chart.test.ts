import { expect, test } from "vitest";
import { chart, line } from "../testing";
import { hoverAt } from "./hover";
import { type ChartModel, frameOf, type Marker } from "./model";
import { xRangeOf, yRangeOf } from "./ranges";
import { markerPosition, pictureOf } from "./shapes";
import { smooth } from "./smoothing";
import { ticksOf } from "./ticks";

const framed = (model: ChartModel) => frameOf(model, xRangeOf(model), yRangeOf(model, xRangeOf(model)), 400, 200);
const spiky = [1, 0.9, 0.8, 0.7, 500, 0.6, 0.5, 0.4];

test("smoothing is TensorBoard's debiased average, and passes over missing points", () => {
  expect(smooth([1, null, 2], 0.6)).toEqual([1, null, expect.closeTo((0.6 * 0.4 + 0.4 * 2) / (1 - 0.36), 12)]);
});

test("one spike does not flatten the chart, unless outliers are wanted", () => {
  expect(framed(chart({ lines: [line(spiky)] })).yRange[1]).toBeLessThan(1.1);
  expect(framed(chart({ lines: [line(spiky)], ignoreOutliers: false })).yRange[1]).toBeGreaterThan(500);
});

test("a run on another scale than the rest is not an outlier", () => {
  const lines = [...Array.from({ length: 40 }, () => line([1, 2, 3, 4, 5])), line([100, 101, 102, 103, 104])];
  expect(framed(chart({ lines })).yRange[1]).toBeGreaterThan(104);
});

test("a clipped spike stays on the edge, where the pointer finds it", () => {
  const marker: Marker = { shape: "spike", x: 4, y: 500, color: "", label: "", readout: { place: "", value: "" } };
  const model = chart({ lines: [line(spiky)], markers: [marker] });
  const frame = framed(model);
  expect(markerPosition(marker, frame)).toEqual([frame.x(4), 0]);
  expect(hoverAt(model, frame, frame.x(4) + 3, 2)?.marker).toBe(marker);
});

test("a line breaks at a missing value, and at zero on a log scale", () => {
  const model = chart({ lines: [line([1, 2, null, 3, 4, 0, 5, 6])], logY: true });
  expect(pictureOf(model, framed(model)).inside[0]?.paths.map((path) => path.length / 2)).toEqual([2, 2, 2]);
});

test.each([[[]], [[null]], [[0, 0]], [[1e-300, 1e300]]])("the axes of %j are finite and not empty", (values) => {
  for (const logY of [false, true]) {
    const { xRange, yRange } = framed(chart({ lines: [line(values)], logY }));
    for (const [from, to] of [xRange, yRange]) expect(Number.isFinite(to - from) && from < to).toBe(true);
  }
});

test("ticks are whole for epochs, round on a clock, and decades on a log scale", () => {
  const texts = (...given: Parameters<typeof ticksOf>) => ticksOf(...given).map(({ text }) => text);
  expect(texts([-0.1, 2.1], "whole", 10)).toEqual(["0", "1", "2"]);
  expect(texts([0, 7300], "seconds", 3)).toEqual(["0 s", "1 h", "2 h"]);
  expect(texts([0.0009, 11], "log", 5)).toEqual(["0.001", "0.01", "0.1", "1", "10"]);
});

test.each([
  [18_480, 18_510],
  [18_480, 18_481],
  [59, 62],
  [0, 400_000],
])("no two ticks read the same on a clock from %d to %d seconds", (from, to) => {
  const texts = ticksOf([from, to], "seconds", 8).map(({ text }) => text);
  expect(new Set(texts).size).toBe(texts.length);
  expect(texts.length).toBeGreaterThan(1);
});

test("a constant that float32 rounded is flat on either scale", () => {
  for (const logY of [false, true]) {
    const [low, high] = framed(chart({ lines: [line([0.001, 0.00100000005])], logY })).yRange;
    expect(high / low).toBeGreaterThan(1.2);
  }
});

test("a diverged line is followed down to zero but not up, unless it is alone", () => {
  const diverged = { ...line([0.9, 0.1, 1e9]), diverged: true };
  const [low, high] = framed(chart({ lines: [line([0.8, 0.9]), diverged] })).yRange;
  expect([low < 0.1, high < 1.1]).toEqual([true, true]);
  expect(framed(chart({ lines: [diverged] })).yRange[1]).toBeGreaterThan(1e9);
});

test("a log x axis begins at the first point after zero", () => {
  const model = chart({ lines: [line([5, 4, 3, 2])], xScale: "log" });
  expect(framed(model).xRange[0]).toBeCloseTo(1, 1);
  expect(pictureOf(model, framed(model)).inside[0]?.paths.map((path) => path.length / 2)).toEqual([3]);
});

test("pointing at a run brings forward the average that it is in", () => {
  const model = chart({
    lines: [
      { ...line([1, 2]), owner: "group", members: ["a"] },
      { ...line([2, 1]), owner: "b" },
    ],
  });
  expect(pictureOf(model, framed(model), "a").inside.map(({ opacity }) => opacity)).toEqual([0.15, 1]);
});
