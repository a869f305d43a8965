import type { Interval, MetricName } from "../api/wire/members";
import { formatChange, formatInterval } from "./scores";

interface Props {
  metric: MetricName;
  gain: number | null;
  interval: Interval | null;
  /** The gain at either end of the picture, the same for all rows of a table. */
  reach: number;
}

export const reachOf = (intervals: (Interval | null)[]) =>
  Math.max(0, ...intervals.map((one) => (one ? Math.max(-one.low, one.high) : 0)));

/** Two cells: a gain, and its interval beside a picture of it. Only what is beyond noise has a colour. */
export function GainCells({ metric, gain, interval, reach }: Props) {
  const tone = interval?.beyond_noise ? (interval.low > 0 ? "helps" : "harms") : "";
  const percent = (value: number) => 50 + (reach ? (50 * value) / reach : 0);
  return (
    <>
      <td class={`number ${tone}`}>{formatChange(metric, gain)}</td>
      <td class="interval">
        {interval && gain !== null && (
          <>
            <span class={`whisker ${tone}`} aria-hidden="true">
              <span style={{ left: `${percent(interval.low)}%`, right: `${100 - percent(interval.high)}%` }} />
              <i style={{ left: `${percent(gain)}%` }} />
            </span>
            <span class="muted">{formatInterval(metric, interval)}</span>
          </>
        )}
      </td>
    </>
  );
}
