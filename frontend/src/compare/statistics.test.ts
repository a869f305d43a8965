import { expect, test } from "vitest";
import { margin95, type Summary, summarize, welch } from "./statistics";
import { critical95 } from "./student";

const of = (...values: number[]) => summarize(values) as Summary;

// From scipy.stats.t.ppf(0.975, freedom).
test.each([
  [1, 12.706204736174694],
  [1.5, 6.016663104427929],
  [2, 4.302652729749462],
  [3.7, 2.8675207071911895],
  [30, 2.0422724563012378],
  [199, 1.9719565442517533],
  [5000, 1.9604385517065073],
])("the critical value at %d degrees of freedom equals SciPy's", (freedom, expected) => {
  expect(critical95(freedom)).toBeCloseTo(expected, 8);
});

test("Welch's interval and p equal those of scipy.stats.ttest_ind", () => {
  expect(welch(of(0.31, 0.29, 0.35), of(0.42, 0.39, 0.5, 0.61, 0.44))).toMatchObject({
    verdict: "real",
    low: expect.closeTo(-0.26296932459743744, 10),
    high: expect.closeTo(-0.04769734206922921, 10),
    p: expect.closeTo(0.013255300192680574, 10),
  });
});

test("a difference whose interval holds zero is noise", () => {
  expect(welch(of(1, 2, 3), of(1.5, 2.5, 3.5))).toMatchObject({ verdict: "noise", difference: -0.5 });
});

test("one run has no spread, no interval and no verdict", () => {
  expect([of(1).std, margin95(of(1)), welch(of(1), of(5, 6, 7)).verdict]).toEqual([null, null, "too_few"]);
});

test("repeats that are identical are not taken for certainty", () => {
  expect(welch(of(0.1, 0.1, 0.1), of(0.7, 0.7, 0.7)).verdict).toBe("no_spread");
});

test("missing values do not count", () => {
  expect(summarize([1, null, 3])).toEqual({ n: 2, mean: 2, std: Math.SQRT2, min: 1, max: 3 });
  expect(summarize([null])).toBeNull();
});
