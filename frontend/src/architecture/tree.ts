// The ensemble as rows of a tree.
import type { Ensemble, Layer } from "../api/types";
import type { Table } from "../export/csv";
import { formatShape, formatWeightShapes } from "../text/format";

export interface TreeNode {
  /** Its place, as in `m0.2.1`: the same after a refresh. */
  id: string;
  parent: TreeNode | null;
  depth: number;
  /** The index of the member that it is part of; null for the ensemble's own layers. */
  member: number | null;
  layer: Layer;
  children: TreeNode[];
  /** On a row that stands for a run of equal blocks: how many there are, and whether all of them are listed. */
  repeats?: { times: number; unfolded: boolean };
}

export const memberId = (member: number) => `m${member}`;

/** With `isUnfolded`, each run of equal blocks gets a row, and under it only the first block unless it is unfolded. */
export function buildTree({ members, layers }: Ensemble, isUnfolded?: (id: string) => boolean): TreeNode[] {
  const bare = (layer: Layer, id: string, parent: TreeNode | null, member: number | null): TreeNode => {
    return { id, parent, member, layer, depth: parent ? parent.depth + 1 : 0, children: [] };
  };
  const build = (layer: Layer, id: string, parent: TreeNode | null, member: number | null): TreeNode => {
    const node = bare(layer, id, parent, member);
    node.children = buildList(layer.layers ?? [], `${id}.`, node, member);
    return node;
  };
  const buildList = (list: Layer[], prefix: string, parent: TreeNode | null, member: number | null): TreeNode[] => {
    const nodes: TreeNode[] = [];
    for (let start = 0; start < list.length; ) {
      const first = list[start] as Layer;
      if (!first.repeats || !isUnfolded) {
        nodes.push(build(first, `${prefix}${start++}`, parent, member));
        continue;
      }
      const { layers: period, times, ...sums } = first.repeats;
      const run = list.slice(start, start + period * times);
      const group = bare({ ...sums, type: null }, `${prefix}${start}x`, parent, member);
      group.repeats = { times, unfolded: isUnfolded(group.id) };
      const shown = group.repeats.unfolded ? run : run.slice(0, period);
      group.children = shown.map((layer, index) => build(layer, `${prefix}${start + index}`, group, member));
      nodes.push(group);
      start += run.length;
    }
    return nodes;
  };
  return [
    ...members.map((member, index) => build({ ...member, type: "Member" }, memberId(index), null, index)),
    ...buildList(layers, "own", null, null),
  ];
}

/** In reading order, descending only where `isOpen`. */
export function flatten(nodes: TreeNode[], isOpen: (node: TreeNode) => boolean = () => true): TreeNode[] {
  return nodes.flatMap((node) => [node, ...(isOpen(node) ? flatten(node.children, isOpen) : [])]);
}

/** How many levels can be open at first without passing `rows` rows. A level with no choice in it always opens. */
export function levelsThatFit(roots: TreeNode[], rows: number): number {
  let [level, levels, shown] = [roots, 0, roots.length];
  while (level.some(({ children }) => children.length > 0)) {
    const isOnlyWay = shown === level.length + levels && level.filter(({ children }) => children.length).length === 1;
    level = level.flatMap(({ children }) => children);
    shown += level.length;
    if (shown > rows && !isOnlyWay) return levels;
    levels++;
  }
  return Infinity;
}

const dotted = (node: TreeNode): string => (node.parent ? `${dotted(node.parent)}.` : "") + node.layer.name;

/** A dotted name such as `self_attn.q_proj` is found at the layer that completes it. */
export function isHit(node: TreeNode, matches: (text: string) => boolean): boolean {
  const { layer, parent } = node;
  if ([layer.name, layer.type, layer.activation].some((text) => text && matches(text))) return true;
  return parent !== null && matches(dotted(node)) && !matches(dotted(parent));
}

/** The matching layers with all that is in them, and the way down to them. */
export function search(nodes: TreeNode[], matches: (text: string) => boolean): TreeNode[] {
  return nodes.flatMap((node) => {
    if (isHit(node, matches)) return [node];
    const children = search(node.children, matches);
    return children.length > 0 ? [{ ...node, children }] : [];
  });
}

const pathOf = (node: TreeNode): string => (node.parent ? `${pathOf(node.parent)} / ` : "") + node.layer.name;

export function treeTable(roots: TreeNode[]): Table {
  return {
    header: [
      "layer",
      "type",
      "units",
      "filters",
      "activation",
      "output_shape",
      "weights",
      "params",
      "at_least",
      "shared",
      "frozen",
      "multiply_adds",
      "trees",
      "leaves",
    ],
    rows: flatten(roots).map((node) => {
      const {
        type,
        units,
        filters,
        activation,
        output_shape: output,
        weights,
        params,
        at_least,
        shared,
        frozen,
      } = node.layer;
      const shapes = [output && formatShape(output), weights && formatWeightShapes(weights)];
      return [
        pathOf(node),
        type,
        units,
        filters,
        activation,
        ...shapes,
        params,
        at_least || null,
        shared || null,
        frozen || null,
        node.layer.multiply_adds,
        node.layer.trees,
        node.layer.leaves,
      ];
    }),
  };
}
