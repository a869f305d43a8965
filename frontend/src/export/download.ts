import { type Table, toCsv } from "./csv";
import { tableSvg } from "./tableSvg";

export type Format = "svg" | "png" | "csv";

/** Something on the page that can be saved. Without `svg`, its picture is that of its table. */
export interface Downloadable {
  title: string;
  table(): Table;
  svg?(): string;
}

/** Browsers refuse a canvas with a longer side. */
const MAX_PIXELS = 16_000;

async function toPng(svg: string): Promise<Blob> {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  await image.decode();
  const scale = Math.min(2, MAX_PIXELS / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(Math.round(image.width * scale), Math.round(image.height * scale));
  const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
  context.fillStyle = "#fff";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

async function contents(item: Downloadable, format: Format): Promise<Blob> {
  if (format === "csv") return new Blob([toCsv(item.table())], { type: "text/csv" });
  const svg = item.svg?.() ?? tableSvg(item.title, item.table());
  return format === "svg" ? new Blob([svg], { type: "image/svg+xml" }) : toPng(svg);
}

let page: Document | undefined;

/** Firefox silently drops a download that begins in one of TensorBoard's frames, so it begins in the page around. */
export function connectDownloads(outer: Document): void {
  page = outer;
}

export function save(file: Blob, title: string, extension: string): void {
  const anchor = (page ?? document).createElement("a");
  anchor.href = URL.createObjectURL(file);
  const words = title.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? ["ensemble"];
  const name = words.join("-");
  // Long names may differ anywhere, so one that is cut gets a digest of the whole.
  const digest = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) >>> 0, 0).toString(36);
  anchor.download = `${name.length <= 100 ? name : `${name.slice(0, 40)}-${name.slice(-50)}-${digest}`}.${extension}`;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 10_000);
}

export const download = async (item: Downloadable, format: Format) =>
  save(await contents(item, format), item.title, format);
