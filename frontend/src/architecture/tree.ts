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
}

export const memberId = (member: number) => `m${member}`;

export function buildTree({ members, layers }: Ensemble): TreeNode[] {
  const build = (layer: Layer, id: string, parent: TreeNode | null, member: number | null): TreeNode => {
    const node: TreeNode = { id, parent, member, layer, depth: parent ? parent.depth + 1 : 0, children: [] };
    node.children = (layer.layers ?? []).map((child, index) => build(child, `${id}.${index}`, node, member));
    return node;
  };
  return [
    ...members.map((member, index) => build({ ...member, type: "Member" }, memberId(index), null, index)),
    ...layers.map((layer, index) => build(layer, `own${index}`, null, null)),
  ];
}

/** In reading order, descending only where `isOpen`. */
export function flatten(nodes: TreeNode[], isOpen: (node: TreeNode) => boolean = () => true): TreeNode[] {
  return nodes.flatMap((node) => [node, ...(isOpen(node) ? flatten(node.children, isOpen) : [])]);
}

/** How many levels can be open at first without passing `rows` rows. */
export function levelsThatFit(roots: TreeNode[], rows: number): number {
  const depths = flatten(roots).map(({ depth }) => depth);
  return depths.sort((a, b) => a - b)[rows] === undefined ? Infinity : Math.max(0, (depths[rows] as number) - 1);
}

export const isHit = ({ layer }: TreeNode, matches: (text: string) => boolean) =>
  [layer.name, layer.type, layer.activation].some((text) => text && matches(text));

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
      ];
    }),
  };
}
