import type { Shape } from "../api/types";

/** Stands for a value that the logs do not hold. */
export const MISSING = "–";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

type Maybe = number | null | undefined;

/** A measurement, to `digits` significant digits, with its trailing zeros so that columns line up. */
export function formatNumber(value: Maybe, digits = 4): string {
  if (value == null) return MISSING;
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-4 || size >= 1e7) return value.toExponential(digits - 1).replace("e+", "e");
  return size >= 10 ** (digits - 1) ? grouped.format(value) : value.toPrecision(digits);
}

/** A setting that was drawn at random needs only its first digits. One that was typed, such as 0.99999, keeps them. */
export function roundedSetting(value: number): number {
  if (Number.isInteger(value)) return value;
  const typed = Number(value.toPrecision(6));
  // A float32 is off by up to 6e-8 of itself.
  return Math.abs(typed - value) <= 6e-8 * Math.abs(value) ? typed : Number(value.toPrecision(4));
}

export function formatRounded(value: number): string {
  const rounded = roundedSetting(value);
  return rounded !== 0 && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

export const formatSigned = (value: Maybe, digits = 4) => (value && value > 0 ? "+" : "") + formatNumber(value, digits);

export const formatCount = (value: Maybe) => (value == null ? MISSING : grouped.format(value));

export const formatParams = (params: Maybe, atLeast = false) =>
  params == null ? MISSING : `${atLeast ? "≥ " : ""}${formatCount(params)}`;

export const formatCompact = (value: number) => compact.format(value);

export const plural = (count: number, one: string, many = `${one}s`) =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

/** An axis label: exact, and no longer than it must be. */
export function formatTick(value: number): string {
  const exact = Number(value.toPrecision(12));
  const size = Math.abs(exact);
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) return exact.toExponential().replace("e+", "e");
  return size >= 1e4 && exact === Number(exact.toPrecision(3)) ? formatCompact(exact) : String(exact);
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function formatDuration(seconds: Maybe): string {
  if (seconds == null) return MISSING;
  if (seconds < 59.95) return `${Number(seconds.toPrecision(3))} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  const minutes = Math.round(whole / 60);
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** As `model.summary()` writes it, for one output or several. */
export function formatShape(shape: Shape | Shape[]): string {
  if (shape.some(Array.isArray)) return (shape as Shape[]).map(formatShape).join(", ");
  return `(${shape.map((size) => size ?? "None").join(", ")})`;
}

export const formatWeightShapes = (shapes: Shape[]) =>
  shapes.map((shape) => shape.map((size) => size ?? "?").join("×") || "scalar").join(", ");

/** Names in a sentence: the first few, and how many more. */
export function formatList(names: string[], limit = 3): string {
  const rest = names.length - limit;
  return rest > 0 ? `${names.slice(0, limit).join(", ")} and ${rest} more` : names.join(", ");
}
