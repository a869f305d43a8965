import type { Interval, Method, MetricName, Worth } from "../api/wire/members";
import { formatNumber, formatSigned, MISSING } from "../text/format";

type Maybe = number | null | undefined;

export const METRIC_NAMES: Record<MetricName, string> = {
  accuracy: "accuracy",
  log_loss: "log loss",
  auc: "AUC",
  f1: "macro F1",
  mse: "mean squared error",
  mae: "mean absolute error",
  average_precision: "average precision",
  balanced_accuracy: "balanced accuracy",
  mcc: "MCC",
  qwk: "quadratic kappa",
  rmse: "RMSE",
  rmsle: "RMSLE",
  r2: "R²",
  custom: "score",
};

export const METRIC_TITLES: Record<MetricName, string> = {
  accuracy: "Accuracy",
  log_loss: "Log loss",
  auc: "AUC",
  f1: "Macro F1",
  mse: "MSE",
  mae: "MAE",
  average_precision: "Average precision",
  balanced_accuracy: "Balanced accuracy",
  mcc: "MCC",
  qwk: "Quadratic kappa",
  rmse: "RMSE",
  rmsle: "RMSLE",
  r2: "R²",
  custom: "Score",
};

export const METHOD_TITLES: Record<Method, string> = {
  stack: "Stack",
  weights: "Weighted mean",
  logits: "Weighted mean of logits",
  ranks: "Weighted mean of ranks",
};

export const formatScore = (metric: MetricName, score: Maybe) =>
  metric !== "accuracy" || score == null ? formatNumber(score) : `${(100 * score).toFixed(2)}%`;

const signed = (metric: MetricName, change: number, digits: number) =>
  metric === "accuracy" ? `${change > 0 ? "+" : ""}${(100 * change).toFixed(2)}` : formatSigned(change, digits);

/** A difference of two scores. For accuracy it is in percentage points. */
export const formatChange = (metric: MetricName, change: Maybe) =>
  change == null ? MISSING : signed(metric, change, 3) + (metric === "accuracy" ? " pt" : "");

export const formatInterval = (metric: MetricName, { low, high }: Interval) =>
  `${signed(metric, low, 2)} to ${signed(metric, high, 2)}`;

export function describeGain({ metric, gain, gain_interval: interval, best_member: best, members }: Worth): string {
  if (gain === null || members.length < 2) return "";
  const member = `its best member, ${best}`;
  if (gain === 0) return `The same as ${member}.`;
  const size = metric === "accuracy" ? `${(100 * Math.abs(gain)).toFixed(2)} points` : formatNumber(Math.abs(gain), 3);
  const noise = interval ? `, which is ${interval.beyond_noise ? "beyond" : "within"} noise` : "";
  const range = interval ? ` (95% interval: ${formatInterval(metric, interval)})` : "";
  return `${size} ${gain > 0 ? "better" : "worse"} than ${member}${noise}${range}.`;
}
