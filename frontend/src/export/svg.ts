import { FONT, INK, resolveColor } from "../ui/theme";
import { printable } from "./csv";

type Attributes = Record<string, string | number | undefined>;

export const escapeXml = (text: string) => printable(text).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Downloads end up in papers and slides, so they are light whatever the page is. */
export const paperColor = (color: string) => resolveColor(color, false);

/** `content` is markup; the attributes are escaped here. */
export function element(name: string, attributes: Attributes, content = ""): string {
  const written = Object.entries(attributes)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => ` ${key}="${escapeXml(String(value))}"`);
  return `<${name}${written.join("")}>${content}</${name}>`;
}

export const label = (text: string, x: number, y: number, attributes: Attributes = {}) =>
  element("text", { x, y, fill: paperColor(INK.text), ...attributes }, escapeXml(text));

export function svgDocument(width: number, height: number, parts: string[]): string {
  const size = { width: Math.ceil(width), height: Math.ceil(height) };
  return element(
    "svg",
    {
      xmlns: "http://www.w3.org/2000/svg",
      ...size,
      viewBox: `0 0 ${size.width} ${size.height}`,
      "font-family": FONT,
      "font-size": 12,
    },
    [element("rect", { ...size, fill: "#fff" }), ...parts].join("\n"),
  );
}

let ruler: CanvasRenderingContext2D | undefined;

/** With some slack, since the viewer's font may be wider than ours. */
export function textWidth(text: string): number {
  ruler ??= document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
  ruler.font = `12px ${FONT}`;
  return ruler.measureText(text).width * 1.1;
}
