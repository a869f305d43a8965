import type { Worth } from "../api/wire/members";
import { formatNumber, formatSigned, MISSING } from "../text/format";

type Metric = Worth["metric"];
type Maybe = number | null | undefined;

export const METRIC_NAMES: Record<Metric, string> = { accuracy: "accuracy", mse: "mean squared error" };

export const formatScore = (metric: Metric, score: Maybe) =>
  metric === "mse" || score == null ? formatNumber(score) : `${(100 * score).toFixed(2)}%`;

/** A difference of two scores. For accuracy it is in percentage points. */
export function formatChange(metric: Metric, change: Maybe): string {
  if (change == null) return MISSING;
  if (metric === "mse") return formatSigned(change, 3);
  return `${change > 0 ? "+" : ""}${(100 * change).toFixed(2)} pt`;
}

export function describeGain({ metric, gain, best_member: best, members }: Worth): string {
  if (gain === null || members.length < 2) return "";
  const member = `its best member, ${best}`;
  if (gain === 0) return `The same as ${member}.`;
  const size = metric === "mse" ? formatNumber(Math.abs(gain), 3) : `${(100 * Math.abs(gain)).toFixed(2)} points`;
  return `${size} ${gain > 0 ? "better" : "worse"} than ${member}.`;
}
