import type { Dash } from "../chart/model";
import { highlighted } from "../state/selection";

export const Swatch = ({ color }: { color: string }) => <span class="swatch" style={{ background: color }} />;

export const LineSample = ({ color, dash = "solid" }: { color: string; dash?: Dash }) => (
  <span class="line-sample" style={{ borderTopColor: color, borderTopStyle: dash }} />
);

/** A share of a whole, from 0 to 1. The number that it pictures always stands beside it. */
export const Bar = ({ share, color }: { share: number; color: string }) => (
  <span class="bar">{share > 0 && <span style={{ width: `${100 * Math.min(1, share)}%`, background: color }} />}</span>
);

/** Props for an element that stands for an experiment or group: pointing at it brings that one's curves forward. */
export function highlighting(owner: string) {
  const light = (name: string | null) => () => {
    highlighted.value = name;
  };
  // A click may remove the element, and then the pointer never leaves it.
  return { onMouseEnter: light(owner), onMouseLeave: light(null), onMouseUp: light(null) };
}
