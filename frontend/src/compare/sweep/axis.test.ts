import { expect, test } from "vitest";
import { experiment } from "../../testing";
import { scoreAxis } from "./axis";

test("a diverged run's score stands at the end of the axis, and leaves its length to the others", () => {
  const sound = [0.2, 0.3, 0.4].map((best) => ({ best, experiment: experiment("sound") }));
  const { place } = scoreAxis("loss", [
    ...sound,
    { best: 1e15, experiment: experiment("bad", { status: "diverged" }) },
  ]);
  expect([0.2, 0.3, 0.4, 1e15].map((score) => place(score).toFixed(2))).toEqual(["0.04", "0.50", "0.96", "1.00"]);
});
