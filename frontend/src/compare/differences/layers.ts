import type { Ensemble, Layer, Member } from "../../api/types";
import { formatParams, formatShape, formatWeightShapes } from "../../text/format";
import { align } from "./align";
import { compareSides, type DiffRow, type DiffSection, type Side } from "./model";

interface Leaf extends Side {
  type: string | null;
}

const sizeText = ({ params, at_least: atLeast }: Pick<Layer, "params" | "at_least">) =>
  params === null ? "parameters not logged" : `${formatParams(params, atLeast)} params`;

function describe(layer: Layer): string {
  const width = layer.units ?? layer.filters;
  return [
    [layer.type, width].filter((part) => part != null).join(" "),
    layer.activation,
    layer.weights?.length ? formatWeightShapes(layer.weights) : layer.output_shape && formatShape(layer.output_shape),
    layer.params !== 0 && sizeText(layer),
    layer.frozen && "frozen",
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Nesting is a matter of style, so only the innermost layers are compared. */
const leavesOf = (layers: Layer[]): Leaf[] =>
  layers.flatMap((layer) =>
    layer.layers?.length ? leavesOf(layer.layers) : [{ name: layer.name, type: layer.type, text: describe(layer) }],
  );

const layerLikeness = (a: Leaf, b: Leaf) =>
  (a.type === b.type ? 2 : 0) + (a.text === b.text ? 2 : 0) + (a.name === b.name ? 1 : 0);

function layerRows(lists: Leaf[][], logged: boolean[]): DiffRow[] {
  return align(lists, layerLikeness).map((leaves) => ({
    label: leaves.find(Boolean)?.name ?? "",
    cells: compareSides(leaves, logged),
  }));
}

function memberRows(lists: Member[][], logged: boolean[]): DiffRow[] {
  const described = lists.map((members) =>
    members.map((member) => {
      const leaves = leavesOf(member.layers);
      return {
        name: member.name,
        text: sizeText(member),
        leaves,
        structure: leaves.map(({ text }) => text).join("\n"),
      };
    }),
  );
  const aligned = align(described, (a, b) => 1 + (a.name === b.name ? 3 : 0) + (a.structure === b.structure ? 2 : 0));
  return aligned.flatMap((members) => [
    { label: members.find(Boolean)?.name ?? "", heading: true, cells: compareSides(members, logged) },
    ...layerRows(
      members.map((member) => member?.leaves ?? []),
      logged,
    ),
  ]);
}

/** An undefined ensemble is an experiment that logged no model. */
export function architectureSection(ensembles: (Ensemble | undefined)[]): DiffSection {
  const title = "Members and layers";
  const logged = ensembles.map(Boolean);
  if (logged.filter(Boolean).length < 2) {
    return {
      title,
      rows: [],
      otherwise: `${logged.includes(true) ? "Only one" : "None"} of these runs logged its model.`,
    };
  }
  const fact = (label: string, text: (ensemble: Ensemble) => string): DiffRow => ({
    label,
    heading: true,
    cells: compareSides(
      ensembles.map((ensemble) => ensemble && { text: text(ensemble) }),
      logged,
    ),
  });
  const outside = layerRows(
    ensembles.map((ensemble) => leavesOf(ensemble?.layers ?? [])),
    logged,
  );
  const rows = [
    fact("Whole ensemble", sizeText),
    ...memberRows(
      ensembles.map((ensemble) => ensemble?.members ?? []),
      logged,
    ),
    ...(outside.length > 0
      ? [fact("Outside the members", ({ combiner }) => (combiner ? `joined by ${combiner}` : "")), ...outside]
      : []),
  ];
  return { title, rows, otherwise: "The logs show no difference." };
}
