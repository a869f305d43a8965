// How the size of a model, a member or a layer is put into words. Trees have leaves where the rest has parameters.
import { formatParams, plural } from "../text/format";

export interface Sized {
  params: number | null;
  at_least?: boolean;
  trees?: number | null;
  leaves?: number | null;
}

export const leavesText = (leaves: number) => plural(leaves, "leaf", "leaves");

/** For a cell of a table. */
export function countText({ params, at_least: atLeast, leaves }: Sized): string {
  if (params !== null) return formatParams(params, atLeast);
  return leaves ? leavesText(leaves) : "not logged";
}

export function sizeText({ params, at_least: atLeast, trees, leaves }: Sized): string {
  const sizes = [
    params !== null && `${atLeast ? "at least " : ""}${plural(params, "parameter")}`,
    trees != null && `${plural(trees, "tree")} with ${leavesText(leaves ?? 0)}`,
  ];
  return sizes.filter(Boolean).join(", ") || "parameters not logged";
}

/** What a bar measures: parameters, or leaves in a model that has nothing else. */
export const barOf = (whole: Sized) => (part: Sized) => (whole.params === null ? part.leaves : part.params) ?? 0;
