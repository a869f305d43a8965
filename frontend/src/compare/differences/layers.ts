import type { Ensemble, Layer, Member } from "../../api/types";
import { own } from "../../collections";
import { formatParams, formatShape, formatWeightShapes } from "../../text/format";
import { align } from "./align";
import { compareSides, type DiffRow, type DiffSection, type Side } from "./model";

interface Leaf extends Side {
  name: string;
  type: string | null;
  /** Its type, or else its path without the numbers. */
  kind: string;
  settings: Record<string, string>;
  /** Whether it is the last with weights. */
  isOutput: boolean;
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

/** Nesting is a matter of style, so only the innermost layers are compared. Each goes by its dotted path. */
const innermost = (layers: Layer[], above = ""): Layer[] =>
  layers.flatMap((layer) => {
    const name = above + layer.name;
    if (!layer.layers?.length) return [{ ...layer, name }];
    // A module may hold weights of its own beside its layers, such as a class token.
    const own = layer.weights?.length ? [{ name, type: layer.type, weights: layer.weights, params: 0 }] : [];
    return [...own, ...innermost(layer.layers, `${name}.`)];
  });

function leavesOf(layers: Layer[]): Leaf[] {
  const all = innermost(layers);
  const output = all.findLast(({ params }) => params !== 0);
  return all.map((layer) => ({
    name: layer.name,
    type: layer.type,
    kind: layer.type ?? layer.name.replace(/\d+/g, ""),
    text: describe(layer),
    settings: layer.settings ?? {},
    isOutput: layer === output,
  }));
}

/**
 * Outputs pair with each other, whatever their names: `dense_1` is the output of one model and hidden in a deeper one.
 * Weights alone have no types, so their paths count for more.
 */
function layerLikeness(a: Leaf, b: Leaf): number {
  const isAlike = a.kind === b.kind || (a.name === b.name && !(a.type && b.type));
  if (!isAlike) return Number(a.name === b.name);
  const byName = a.name !== b.name ? 0 : a.type ? 1 : 3;
  return 2 + (a.text === b.text ? 2 : 0) + byName + (a.isOutput && b.isOutput ? 6 : 0);
}

/** Of a layer's many settings, only those are written that differ between layers of its type in this row. */
function withSettings(leaves: (Leaf | undefined)[]): (Side | undefined)[] {
  return leaves.map((leaf) => {
    if (!leaf) return undefined;
    const alike = leaves.filter((other) => other?.type === leaf.type).map((other) => other?.settings ?? {});
    const differing = Object.entries(leaf.settings).filter(([name, value]) =>
      alike.some((settings) => (own(settings, name) ?? value) !== value),
    );
    return { name: leaf.name, text: [leaf.text, ...differing.map(([name, value]) => `${name}=${value}`)].join(" · ") };
  });
}

function layerRows(lists: Leaf[][], logged: boolean[]): DiffRow[] {
  return align(lists, layerLikeness).map((leaves) => ({
    label: leaves.find(Boolean)?.name ?? "",
    cells: compareSides(withSettings(leaves), logged),
  }));
}

function scopeOf(ensembles: Ensemble[]): string {
  const models = ensembles.map((one) => innermost([...one.layers, ...one.members.flatMap(({ layers }) => layers)]));
  const inAll = (has: (layer: Layer) => unknown) => models.every((layers) => layers.some(has));
  if (!inAll(() => true)) return "Not all of these runs logged their layers.";
  if (!inAll(({ type }) => type))
    return "Compared: the shapes of the weights. Weights do not show activations, dropout or other settings.";
  const settings = inAll(({ settings = {} }) => Object.keys(settings).length);
  if (!settings) return "Compared: types, sizes and activations. Other settings, such as dropout, were not logged.";
  return ensembles.every(({ source }) => source === "keras")
    ? "Compared: types, sizes, activations and the settings in each layer's config, but not how layers are wired."
    : "Compared: types, sizes, and the settings that a trace keeps, such as dropout, slopes and strides; not the wiring.";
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
  return { title, rows, otherwise: "No difference.", scope: scopeOf(ensembles.filter((one) => one !== undefined)) };
}
