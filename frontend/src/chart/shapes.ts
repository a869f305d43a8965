// Turns a model into outlines and text, which a canvas or an SVG then only has to copy.
import type { Column } from "../api/types";
import { INK } from "../ui/theme";
import {
  type Band,
  type ChartModel,
  clamp,
  type Dash,
  type Frame,
  type Glyph,
  type Line,
  type Marker,
  type Range,
} from "./model";

export interface Outline {
  /** Strokes of the pen, each as x, y, x, y, ... */
  paths: number[][];
  stroke?: string;
  fill?: string;
  width?: number;
  dash?: number[];
  opacity?: number;
}

export interface Caption {
  text: string;
  x: number;
  y: number;
  color: string;
  align: "start" | "end";
}

/** `inside` is clipped to the plot; `above` may overhang its edge. */
export interface Picture {
  inside: Outline[];
  above: Outline[];
  captions: Caption[];
  /** How many lines a caption may try before it is left out. */
  captionLines: number;
  /** Whether an arrow stands for a point that is off the scale. */
  hasArrows: boolean;
}

export const DASHES: Record<Dash, number[]> = { solid: [], dashed: [5, 3.5], dotted: [1.5, 3] };

/** With more lines than this, they are drawn fine and without dots. */
export const CROWD = 24;
/** More vertical lines than this would hide the curves, so they shrink to stubs on the top edge. */
const MOST_FULL_RULES = 16;
/** Single points get dots once they are this many pixels apart. */
const DOT_SPACING = 22;
const GLYPH_SPACING = 44;
/** Canvases misdraw lines that run to huge coordinates. */
const FAR = 1e5;

function polygon(x: number, y: number, radius: number, corners: number, turn = 0, dent = 1): number[] {
  return Array.from({ length: corners }, (_, corner) => {
    const angle = 2 * Math.PI * (corner / corners + turn);
    const reach = corner % 2 ? radius * dent : radius;
    return [x + reach * Math.sin(angle), y - reach * Math.cos(angle)];
  }).flat();
}

const disc = (x: number, y: number, radius: number) => polygon(x, y, radius, radius > 3 ? 20 : 8);

export function glyphOutline(glyph: Glyph, color: string, points: [number, number][]): Outline {
  const around = (x: number, y: number) =>
    ({
      triangle: polygon(x, y, 4.5, 3),
      diamond: polygon(x, y, 4.2, 4),
      wedge: polygon(x, y, 4.5, 3, 0.5),
      plus: polygon(x, y, 5, 8, 0, 0.25),
    })[glyph];
  return { paths: points.map(([x, y]) => around(x, y)), fill: INK.surface, stroke: color, width: 1.25 };
}

function spacedOut(points: [number, number][]): [number, number][] {
  let last = -Infinity;
  return points.filter(([left]) => {
    if (left - last < GLYPH_SPACING) return false;
    last = left;
    return true;
  });
}

/** The stretches between missing values. */
function strokes(x: number[], y: Column, frame: Frame): number[][] {
  const paths: number[][] = [];
  let path: number[] | null = null;
  for (let index = 0; index < x.length; index++) {
    const top = frame.y(y[index]);
    const left = frame.x(x[index] as number);
    if (Number.isNaN(top + left)) path = null;
    else {
      if (!path) {
        path = [];
        paths.push(path);
      }
      path.push(left, clamp(top, -FAR, FAR));
    }
  }
  return paths;
}

function pointsInView(paths: number[][], frame: Frame, keep: (top: number) => boolean): [number, number][] {
  const points: [number, number][] = [];
  for (const path of paths) {
    for (let index = 0; index < path.length; index += 2) {
      const [left, top] = [path[index] as number, path[index + 1] as number];
      if (left >= 0 && left <= frame.width && keep(top)) points.push([left, top]);
    }
  }
  return points;
}

function bandOutline({ x, low, high, color }: Band, frame: Frame, opacity: number): Outline {
  const drawable = x.map((_, index) => low[index] != null && !Number.isNaN(frame.y(high[index])));
  const edge = (column: Column) =>
    // On a log scale, a band that reaches zero runs off the bottom.
    column.map((value, index) => (!drawable[index] ? null : Number.isNaN(frame.y(value)) ? frame.yRange[0] : value));
  const lower = strokes(x.toReversed(), edge(low).reverse(), frame).reverse();
  const paths = strokes(x, edge(high), frame).map((upper, index) => [...upper, ...(lower[index] ?? [])]);
  return { paths, fill: color, opacity };
}

function addLine(picture: Picture, line: Line, frame: Frame, fine: boolean, opacity: number): void {
  const { color } = line;
  const raw = strokes(line.x, line.y, frame);
  const inPlot = (top: number) => top >= 0 && top <= frame.height;
  const arrows = pointsInView(raw, frame, (top) => !inPlot(top)).map(([left, top]) =>
    top < 0 ? polygon(left, 3, 3.5, 3) : polygon(left, frame.height - 3, 3.5, 3, 0.5),
  );
  picture.hasArrows ||= arrows.length > 0;
  if (arrows.length) picture.above.push({ paths: arrows, fill: color, opacity: opacity * 0.8 });
  if (line.scatter) {
    const paths = pointsInView(raw, frame, inPlot).map(([left, top]) => disc(left, top, fine ? 3.5 : 5));
    picture.above.push({ paths, fill: color, stroke: INK.surface, width: 1, opacity });
    return;
  }
  const dash = DASHES[line.dash ?? "solid"];
  const front = line.smoothed ? strokes(line.x, line.smoothed, frame) : raw;
  if (line.smoothed && !fine)
    picture.inside.push({ paths: raw, stroke: color, width: 1, dash, opacity: opacity * 0.3 });
  const width = fine || line.thin ? 1 : line.dash === "dashed" ? 1.5 : 2;
  picture.inside.push({ paths: front, stroke: color, width, dash, opacity });

  if (line.glyph) {
    picture.above.push({ ...glyphOutline(line.glyph, color, spacedOut(pointsInView(front, frame, inPlot))), opacity });
    return;
  }
  const all = fine || !line.read ? [] : pointsInView(front, frame, inPlot);
  const sparse = all.length > 0 && all.length * DOT_SPACING < (all.at(-1)?.[0] ?? 0) - (all[0]?.[0] ?? 0);
  const lone = front.filter((path) => path.length === 2);
  const dots = sparse ? all : pointsInView(lone, frame, inPlot);
  if (dots.length) picture.above.push({ paths: dots.map(([left, top]) => disc(left, top, 2.4)), fill: color, opacity });
}

export function markerPosition(marker: Marker, frame: Frame): [number, number] | null {
  const left = frame.x(marker.x);
  const top = marker.y === null ? 0 : frame.y(marker.y);
  return left >= 0 && left <= frame.width && !Number.isNaN(top) ? [left, clamp(top, 0, frame.height)] : null;
}

export function markerOutline({ shape, color }: Pick<Marker, "shape" | "color">, x: number, y: number): Outline {
  switch (shape) {
    case "best":
      return { paths: [polygon(x, y, 8, 10, 0, 0.48)], fill: color, stroke: INK.surface, width: 1 };
    case "spike":
      return { paths: [polygon(x, y, 6.5, 4)], fill: color, stroke: INK.text, width: 1.25 };
    case "final":
      return { paths: [polygon(x, y, 6, 4, 1 / 8)], fill: INK.surface, stroke: color, width: 2 };
    case "partial":
      return { paths: [disc(x, y, 3.5)], fill: INK.surface, stroke: color, width: 1.5 };
    case "nonfinite":
      return {
        paths: [
          [x - 4, y - 4, x + 4, y + 4],
          [x - 4, y + 4, x + 4, y - 4],
        ],
        stroke: color,
        width: 2,
      };
  }
}

/** Puts text beside a point, or some lines further from the edge where it would cover other text. */
function addCaption(picture: Picture, frame: Frame, text: string, x: number, y: number, gap: number, color: string) {
  const reach = (caption: Caption): Range => {
    const length = caption.text.length * 5.8;
    return caption.align === "start" ? [caption.x, caption.x + length] : [caption.x - length, caption.x];
  };
  const fitsRight = x + gap + text.length * 5.8 < frame.width;
  const caption: Caption = { text, y, color, x: fitsRight ? x + gap : x - gap, align: fitsRight ? "start" : "end" };
  const [from, to] = reach(caption);
  const beside = picture.captions.filter((other) => from < reach(other)[1] && reach(other)[0] < to);
  const lines = Array.from({ length: picture.captionLines }, (_, line) => y + line * (y > frame.height / 2 ? -13 : 13));
  const free = lines.find((line) => beside.every((other) => Math.abs(other.y - line) >= 12));
  if (text && free !== undefined) picture.captions.push({ ...caption, y: free });
}

export function pictureOf(
  model: ChartModel,
  frame: Frame,
  highlighted: string | null = null,
  captionLines = 3,
): Picture {
  const picture: Picture = { inside: [], above: [], captions: [], captionLines, hasArrows: false };
  const crowded = model.lines.length > CROWD;
  const lit = model.lines.find(({ members }) => members?.some((name) => name === highlighted))?.owner ?? highlighted;
  const anyLit = model.lines.some((line) => line.owner === lit);
  const isLit = (mark: { owner?: string }) => anyLit && mark.owner === lit;
  const strength = (mark: { owner?: string }) => (anyLit && !isLit(mark) ? 0.15 : 1);
  const labels: [text: string, left: number][] = [];

  for (const { from, to, color, label } of model.spans) {
    // On a log scale, zero lies off the left edge.
    const [left, right] = [clamp(frame.x(from) || 0, 0, frame.width), clamp(frame.x(to) || 0, 0, frame.width)];
    if (left === right) continue;
    picture.inside.push({
      paths: [[left, 0, right, 0, right, frame.height, left, frame.height]],
      fill: color,
      opacity: 0.12,
    });
    labels.push([label ?? "", left]);
  }
  const bandOpacity = model.bands.length > 4 ? 0.07 : 0.14;
  for (const band of model.bands)
    picture.inside.push(bandOutline(band, frame, strength(band) * (isLit(band) || band.strong ? 0.2 : bandOpacity)));
  const rules = model.rules.filter(({ x }) => frame.x(x) >= 0 && frame.x(x) <= frame.width);
  for (const rule of rules) {
    const left = frame.x(rule.x);
    const isStub = rules.length > MOST_FULL_RULES && !isLit(rule);
    const look = isStub ? { width: 2 } : { width: 1, dash: [2, 3] };
    picture.inside.push({ paths: [[left, 0, left, isStub ? 8 : frame.height]], stroke: rule.color, ...look });
    if (!isStub || labels.every(([text]) => text !== rule.label)) labels.push([rule.label, left]);
  }
  for (const line of model.lines.toSorted((a, b) => Number(isLit(a)) - Number(isLit(b)))) {
    const fine = crowded && !isLit(line);
    addLine(picture, line, frame, fine, strength(line) * (fine ? 0.7 : 1));
  }
  for (const marker of model.markers) {
    const position = markerPosition(marker, frame);
    if (!position) continue;
    picture.above.push({ ...markerOutline(marker, ...position), opacity: strength(marker) });
    // On the edge, a spike's height says nothing, so its value is written out.
    const clipped = marker.shape === "spike" && frame.y(marker.y) < 0 && !crowded;
    addCaption(
      picture,
      frame,
      marker.caption ?? (clipped ? `↑ ${marker.readout.value}` : ""),
      position[0],
      position[1] + (position[1] > frame.height - 18 ? -7 : 15),
      8,
      INK.text,
    );
  }
  // Last, since a value matters more than the name of a line or a shade.
  for (const [text, left] of labels)
    addCaption(picture, frame, text, left, rules.length > MOST_FULL_RULES ? 20 : 12, 4, INK.muted);
  return picture;
}
