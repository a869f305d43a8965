import type { Metric } from "../api/types";

/** The most telling come first, and `metric` in tb-ensemble.toml can name any other. */
const MOST_METRICS_LISTED = 200;

/** The most telling metrics, and the chosen one. A menu of thousands takes half a second to draw. */
export function listedMetrics(metrics: Metric[], chosen: string | undefined): Metric[] {
  return metrics.filter(({ name }, index) => index < MOST_METRICS_LISTED || name === chosen);
}
