import { formatCount, formatNumber, MISSING } from "../text/format";
import { INK } from "../ui/theme";
import type { Cell, Table } from "./csv";
import { element, label, paperColor, svgDocument, textWidth } from "./svg";

const MARGIN = 16;
const ROW = 24;
const GAP = 20;

function cellText(cell: Cell): string {
  if (typeof cell === "number") return Number.isInteger(cell) ? formatCount(cell) : formatNumber(cell);
  return String(cell ?? MISSING);
}

export function tableSvg(title: string, { header, rows }: Table): string {
  const lines = [header, ...rows.map((row) => row.map(cellText))];
  const baseline = (line: number) => MARGIN + ROW * (line + 1.7);
  const parts = [label(title, MARGIN, MARGIN + 12, { "font-size": 14, "font-weight": 600 })];
  let left = MARGIN;
  header.forEach((_, column) => {
    const width = lines.reduce((widest, line) => Math.max(widest, textWidth(line[column] ?? "")), 0);
    const numeric = rows.some((row) => typeof row[column] === "number");
    lines.forEach((line, index) => {
      const style = { "text-anchor": numeric ? "end" : undefined, "font-weight": index ? undefined : 600 };
      parts.push(label(line[column] ?? "", numeric ? left + width : left, baseline(index), style));
    });
    left += width + GAP;
  });
  const right = Math.max(left - GAP, MARGIN + textWidth(title) * 1.2);
  const rules = lines.map((_, index) => `M${MARGIN} ${baseline(index) + 8}H${right}`).join("");
  parts.push(element("path", { d: rules, stroke: paperColor(INK.grid) }));
  return svgDocument(right + MARGIN, baseline(lines.length), parts);
}
