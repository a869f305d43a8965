import { expect, test, vi } from "vitest";
import { experiment, overview } from "../testing";
import { readHash, writeHash } from "./hash";
import { decode } from "./link";
import { reading, setStepsPerEpoch } from "./reading";
import { ResourceCache } from "./resource";
import { experimentColor, followRuns, sample, selectedExperiments, setSelected } from "./selection";
import { isRange, isText, orNull } from "./shapes";

const settled = () => new Promise((resolve) => setTimeout(resolve));

test("any text survives the link, and TensorBoard's own keys are kept", () => {
  const entries = new Map([["filter", "a&b=c +%#é"]]);
  const hash = writeHash("#ensemble&p.x.old=1&smoothing=0.6", "p.x.", entries);
  expect(hash).toMatch(/^#ensemble&smoothing=0.6&p\.x\.filter=/);
  expect(readHash(hash, "p.x.")).toEqual(entries);
});

test("a damaged link value is dropped, and a name that looks like JSON stays a name", () => {
  expect(["[1,", "[2,1]", '["a","b"]', "[1,2]"].map((text) => decode(text, isRange))).toEqual([
    undefined,
    undefined,
    undefined,
    [1, 2],
  ]);
  expect(decode("123", orNull(isText))).toBe("123");
});

test("a run's own steps per epoch come after the general ones, and its name is not read as a glob", () => {
  setStepsPerEpoch("run[1]*", 5);
  setStepsPerEpoch(null, 7);
  expect(reading.value.map(([, text]) => text)).toEqual(["7", "run[[]1][*]=5"]);
});

test("an old answer stays until the new one arrives, and through a failure", async () => {
  const cache = new ResourceCache(4);
  const load = vi.fn().mockResolvedValueOnce("old").mockRejectedValueOnce(new Error("down"));
  expect(cache.read("key", "1", load)).toEqual({});
  await settled();
  expect([cache.read("key", "1", load), cache.read("key", "2", load)]).toEqual([{ data: "old" }, { data: "old" }]);
  await settled();
  expect(cache.read("key", "2", load)).toEqual({ data: "old", error: "down" });
  expect(load).toHaveBeenCalledTimes(2);
});

test("the cache forgets what was read longest ago", () => {
  const cache = new ResourceCache(2);
  const asked: string[] = [];
  for (const key of "abacab") cache.read(key, "", async () => asked.push(key));
  expect(asked.join("")).toBe("abcb");
});

test("many runs start as one of each group", () => {
  const seeds = [..."aaaaabbbbb"].map((group, index) => experiment(`${group}${index}`, { group }));
  expect(sample(seeds).map(({ name }) => name)).toEqual(["a0", "b5"]);
});

test("the leader is in the first selection, in the place of its group's first run", () => {
  const runs = [..."abcdefghij"].flatMap((group) => [0, 1].map((seed) => experiment(`${group}${seed}`, { group })));
  expect(
    sample(runs, ["j1", "a1"])
      .map(({ name }) => name)
      .join(),
  ).toBe("j1,a1,b0,c0,d0,e0,f0,g0");
});

test("a new run changes neither the others' colours nor a selection made by hand", () => {
  const before = ["b", "c", "d"].map((name) => experiment(name));
  followRuns(overview(before));
  setSelected(before, ["b", "d"], false);
  const color = experimentColor("c");
  const after = [experiment("a"), ...before];
  followRuns(overview(after));
  expect([experimentColor("c"), selectedExperiments(after).map(({ name }) => name)]).toEqual([color, ["c"]]);
});
