// What the pointer, or the keyboard's cursor, is on.
import { type ChartModel, clamp, type Frame, type Line, type Marker } from "./model";
import { markerPosition } from "./shapes";

export interface Point {
  line: Line;
  index: number;
  left: number;
  top: number;
}

export interface Hover {
  left: number;
  top: number;
  marker?: Marker;
  /** The point nearest to the pointer. */
  point?: Point;
  /** Each line's point at that place, nearest first. */
  points: Point[];
}

const MARKER_REACH = 10;
const SCATTER_REACH = 40;

export function pointOn(line: Line, index: number, frame: Frame): Point {
  const top = frame.y((line.smoothed ?? line.y)[index]);
  return { line, index, left: frame.x(line.x[index] as number), top: clamp(top || 0, 0, frame.height) };
}

/** The nearest in x. Among points on the same pixel, height decides, so a spike in a dense line can be hit. */
export function nearestOn(line: Line, frame: Frame, left: number, top: number): Point | null {
  let [nearest, least] = [-1, Infinity];
  for (let index = 0; index < line.x.length; index++) {
    const position = frame.x(line.x[index] as number);
    if (!(position >= -0.5 && position <= frame.width + 0.5)) continue;
    const across = Math.abs(position - left);
    const upright = line.scatter || across < 2 ? Math.abs(pointOn(line, index, frame).top - top) : 0;
    const distance = line.scatter ? Math.hypot(across, upright) : across < 2 ? across + upright / 100 - 100 : across;
    if (distance < least) [nearest, least] = [index, distance];
  }
  return nearest < 0 ? null : pointOn(line, nearest, frame);
}

export function hoverOn(model: ChartModel, frame: Frame, point: Point): Hover {
  const x = point.line.x[point.index] as number;
  const covers = ({ x: xs }: Line) => (xs[0] as number) <= x && x <= (xs.at(-1) as number);
  const others = model.lines
    .filter((line) => line !== point.line && line.read && !line.scatter && covers(line))
    .flatMap((line) => nearestOn(line, frame, point.left, point.top) ?? [])
    .sort((a, b) => Math.abs(a.top - point.top) - Math.abs(b.top - point.top));
  return { left: point.left, top: point.top, point, points: [point, ...others] };
}

export function hoverAt(model: ChartModel, frame: Frame, left: number, top: number): Hover | null {
  let found: Hover | null = null;
  let least = MARKER_REACH;
  for (const marker of model.markers) {
    const position = marker.shape === "spike" || marker.shape === "nonfinite" ? markerPosition(marker, frame) : null;
    const distance = position ? Math.hypot(position[0] - left, position[1] - top) : Infinity;
    if (position && distance < least)
      [found, least] = [{ left: position[0], top: position[1], marker, points: [] }, distance];
  }
  if (found) return found;

  const distance = (point: Point) => Math.hypot((point.left - left) * (point.line.scatter ? 1 : 4), point.top - top);
  const [nearest] = model.lines
    .flatMap((line) => (line.read && nearestOn(line, frame, left, top)) || [])
    .sort((a, b) => distance(a) - distance(b));
  if (!nearest || (nearest.line.scatter && distance(nearest) > SCATTER_REACH)) return null;
  return hoverOn(model, frame, nearest);
}

/** Left and right walk along a line; up and down go to another line. Null for any other key. */
export function moveByKey(model: ChartModel, frame: Frame, from: Point | undefined, key: string): Point | null {
  const lines = model.lines.filter((line) => line.read && line.x.length > 0);
  const lineStep = { ArrowUp: -1, ArrowDown: 1 }[key];
  const pointStep = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[key];
  if (!lines[0] || (lineStep ?? pointStep) === undefined) return null;
  if (!from) return nearestOn(lines[0], frame, key === "End" ? frame.width : 0, 0);
  if (lineStep) {
    const current = lines.findIndex((line) => line.label === from.line.label);
    return nearestOn(lines.at((current + lineStep) % lines.length) as Line, frame, from.left, from.top) ?? from;
  }
  const inView = from.line.x.flatMap((x, index) => (frame.xRange[0] <= x && x <= frame.xRange[1] ? [index] : []));
  const next = inView[clamp(inView.indexOf(from.index) + (pointStep as number), 0, inView.length - 1)];
  return next === undefined ? from : pointOn(from.line, next, frame);
}
