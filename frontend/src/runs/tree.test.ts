import { expect, test } from "vitest";
import { inNameOrder } from "../state/selection";
import { experiment } from "../testing";
import { runTree, type TreeNode } from "./tree";

const outline = (nodes: TreeNode[]): string =>
  nodes.map((node) => ("children" in node ? `${node.label}[${outline(node.children)}]` : node.label)).join(" ");

const treeOf = (groups: Record<string, string>) =>
  outline(
    runTree(inNameOrder(Object.entries(groups).map(([name, group]) => experiment(name, { group: group || name })))),
  );

test("folders hold their runs, and one that holds a single thing shares its row", () => {
  expect(treeOf({ "a/b/x": "", "a/b/y": "", "c/d": "", e: "", "f/runs/Dec31_05-42-50_host": "" })).toBe(
    "a/b[x y] c/d e f",
  );
});

test("the last training of a folder comes after the numbered ones", () => {
  expect(treeOf({ cv: "cv#*", "cv#2": "cv#*", "cv#1": "cv#*", other: "" })).toBe("cv[#1 #2 last] other");
});

test("repeats are a branch, unless they fill their folder", () => {
  const sweep = { "s/v0": "lr=1", "s/v1": "lr=2", "s/v2": "lr=1", "w/seed_0": "w/seed_*", "w/seed_1": "w/seed_*" };
  expect(treeOf(sweep)).toBe("s[lr=1[v0 v2] v1] w[seed_0 seed_1]");
});

test("a run that has others within its folder is listed among them", () => {
  expect(treeOf({ a: "", "a/b": "" })).toBe("a[(this folder) b]");
});
