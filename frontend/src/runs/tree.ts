// The runs as a tree of folders and of groups of repeats.
import type { Experiment } from "../api/types";
import { groupBy } from "../collections";
import { plainRunNames } from "../text/names";

export interface Leaf {
  label: string;
  experiment: Experiment;
}

export interface Branch {
  label: string;
  /** The path of a folder, or the name of a group after that of its folder. */
  id: string;
  children: TreeNode[];
  /** All that lie beneath it. */
  runs: Experiment[];
}

export type TreeNode = Leaf | Branch;

interface Placed {
  experiment: Experiment;
  /** What is left of its name. Each piece but the last is a folder. */
  pieces: string[];
}

const joined = (pieces: string[]) => pieces.join("/").replaceAll("/#", "#");

function branch(label: string, id: string, children: TreeNode[]): Branch {
  return { label, id, children, runs: children.flatMap((node) => ("runs" in node ? node.runs : [node.experiment])) };
}

/** Repeats that lie side by side are a branch, unless they are all that their folder holds. */
function withGroups(nodes: TreeNode[], path: string): TreeNode[] {
  const groups = groupBy(nodes, (node) => ("runs" in node ? node : node.experiment.group));
  if (groups.size === 1) return nodes;
  return [...groups].flatMap(([group, members]) => {
    if (typeof group !== "string" || members.length === 1) return members;
    return branch(group.startsWith(path) ? group.slice(path.length) : group, path + group, members);
  });
}

function nodesIn(placed: Placed[], path: string): TreeNode[] {
  const nodes = [...groupBy(placed, ({ pieces }) => pieces[0])].map(([folder, inside]): TreeNode => {
    const [{ experiment, pieces }] = inside as [Placed];
    if (folder === undefined) {
      const isLastOfSeveral = placed.some((other) => /^#\d+$/.test(other.pieces[0] ?? ""));
      return { label: isLastOfSeveral ? "last" : "(this folder)", experiment };
    }
    if (inside.length === 1) return { label: joined(pieces), experiment };
    // Folders that hold only one another share a row.
    const parting = pieces.findIndex((piece, depth) => inside.some((other) => other.pieces[depth] !== piece));
    const shared = parting < 0 ? pieces : pieces.slice(0, parting);
    const [label, rest] = [joined(shared), inside.map((one) => ({ ...one, pieces: one.pieces.slice(shared.length) }))];
    return branch(label, `${path}${label}/`, nodesIn(rest, `${path}${label}/`));
  });
  return withGroups(nodes, path);
}

/** It keeps the order of the runs. */
export function runTree(experiments: Experiment[]): TreeNode[] {
  const names = plainRunNames(experiments.map(({ name }) => name));
  return nodesIn(
    experiments.map((experiment, index) => ({ experiment, pieces: (names[index] as string).split(/\/|(?=#)/) })),
    "",
  );
}
