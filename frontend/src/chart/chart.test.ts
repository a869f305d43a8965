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
