export type Cell = string | number | boolean | null | undefined;

export interface Table {
  header: string[];
  rows: Cell[][];
}

/** Control characters, and halves of characters: terminals obey the former, and XML allows neither. */
export const printable = (text: string) => text.replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, "\uFFFD");

function field(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  // A spreadsheet would run text that begins like a formula.
  const text = printable(/^\s*[=+\-@]/.test(cell) ? `'${cell}` : cell);
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const toCsv = ({ header, rows }: Table) =>
  [header, ...rows].map((row) => `${row.map(field).join(",")}\r\n`).join("");
