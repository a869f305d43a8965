import { unique } from "../collections";
import { element, escapeXml, label, paperColor, svgDocument, textWidth } from "../export/svg";
import { shortenerOf } from "../text/names";
import { INK } from "../ui/theme";
import { MARK_MEANINGS } from "./key";
import { type ChartModel, frameOf } from "./model";
import { xRangeOf, yRangeOf } from "./ranges";
import { DASHES, glyphOutline, markerOutline, type Outline, type Picture, pictureOf } from "./shapes";
import { xTicks, yTicks } from "./ticks";

const PLOT = { left: 72, top: 48, width: 720, height: 360 };
const WIDTH = PLOT.left + PLOT.width + 28;
const LEGEND_ROW = 20;
/** A picture has no tooltips, so its labels may fill half of the plot. */
const CAPTION_LINES = 14;

function outlineSvg({ paths, stroke, fill, width, dash, opacity }: Outline): string {
  const d = paths.map((path) => `M${path.map((value) => +value.toFixed(2)).join(" ")}${fill ? "Z" : ""}`).join("");
  return element("path", {
    d,
    fill: fill ? paperColor(fill) : "none",
    stroke: stroke && paperColor(stroke),
    "stroke-width": width,
    "stroke-dasharray": dash?.join(" ") || undefined,
    "stroke-linejoin": "round",
    opacity,
  });
}

function legend(model: ChartModel, top: number): { parts: string[]; right: number; bottom: number } {
  let [x, y, right] = [PLOT.left, top, WIDTH];
  const short = shortenerOf(model.lines.map((line) => line.label));
  const parts = model.lines.flatMap(({ label: whole, color, dash, glyph, scatter }) => {
    const text = short(whole);
    const width = 42 + textWidth(text);
    if (x > PLOT.left && x + width > WIDTH) [x, y] = [PLOT.left, y + LEGEND_ROW];
    const sample = scatter
      ? { ...markerOutline({ shape: "partial", color }, x + 14, y - 4), fill: color }
      : { paths: [[x, y - 4, x + 22, y - 4]], stroke: color, width: 2, dash: DASHES[dash ?? "solid"] };
    const entry = [
      outlineSvg(sample),
      ...(glyph ? [outlineSvg(glyphOutline(glyph, color, [[x + 11, y - 4]]))] : []),
      element("g", {}, element("title", {}, escapeXml(whole)) + label(text, x + 28, y)),
    ];
    x += width;
    right = Math.max(right, x);
    return entry;
  });
  return { parts, right, bottom: y + LEGEND_ROW };
}

/** What the marks in this picture mean, in one row. */
function key({ markers, bands }: ChartModel, { hasArrows }: Picture, y: number): string[] {
  const color = INK.muted;
  const entries: [text: string, sample: (x: number) => Outline][] = MARK_MEANINGS.filter(([shape]) =>
    markers.some((marker) => marker.shape === shape),
  ).map(([shape, meaning]) => [meaning, (x) => markerOutline({ shape, color }, x + 6, y - 4)]);
  if (hasArrows)
    entries.push(["off the scale", (x) => ({ paths: [[x + 2, y, x + 6, y - 7, x + 10, y]], fill: color })]);
  for (const meaning of unique(bands.map((band) => band.meaning))) {
    const box = (x: number) => [x, y - 9, x + 12, y - 9, x + 12, y + 1, x, y + 1];
    if (meaning) entries.push([meaning, (x) => ({ paths: [box(x)], fill: color, opacity: 0.25 })]);
  }
  let x = PLOT.left;
  return entries.flatMap(([text, sample]) => {
    const entry = [outlineSvg(sample(x)), label(text, x + 18, y, { fill: paperColor(color) })];
    x += 34 + textWidth(text);
    return entry;
  });
}

/** The chart as it is on screen, with a title and a legend, at a size that suits a page. */
export function chartSvg(model: ChartModel): string {
  const { width, height } = PLOT;
  const xRange = xRangeOf(model);
  const frame = frameOf(model, xRange, yRangeOf(model, xRange), width, height);
  const picture = pictureOf(model, frame, null, CAPTION_LINES);
  const muted = (anchor: string) => ({ fill: paperColor(INK.muted), "text-anchor": anchor });
  const gridLine = (path: number[]) => outlineSvg({ paths: [path], stroke: INK.grid });
  const plot = [
    ...xTicks(model, xRange, width).flatMap(({ value, text }) => [
      gridLine([frame.x(value), 0, frame.x(value), height]),
      label(text, frame.x(value), height + 18, muted("middle")),
    ]),
    ...yTicks(model, frame.yRange, height / 1.4).flatMap(({ value, text }) => [
      gridLine([0, frame.y(value), width, frame.y(value)]),
      label(text, -8, frame.y(value) + 4, muted("end")),
    ]),
    label(model.xLabel, width / 2, height + 38, muted("middle")),
    // A nested <svg> clips what is in it.
    element("svg", { width, height }, picture.inside.map(outlineSvg).join("\n")),
    ...picture.above.map(outlineSvg),
    ...picture.captions.map(({ text, x, y, color, align }) =>
      label(text, x, y, { fill: paperColor(color), "text-anchor": align, "font-size": 11 }),
    ),
  ];
  const { parts, right, bottom } = legend(model, PLOT.top + height + 66);
  const marks = key(model, picture, bottom);
  return svgDocument(Math.max(right, PLOT.left + 1.3 * textWidth(model.title)), bottom + (marks.length && LEGEND_ROW), [
    label(model.title, PLOT.left, 26, { "font-size": 15, "font-weight": 600 }),
    element("g", { transform: `translate(${PLOT.left} ${PLOT.top})` }, plot.join("\n")),
    ...parts,
    ...marks,
  ]);
}
