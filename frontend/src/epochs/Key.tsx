import { MARK_MEANINGS } from "../chart/key";
import type { MarkerShape } from "../chart/model";
import { markerOutline } from "../chart/shapes";
import { LineSample } from "../ui/Swatch";
import { INK } from "../ui/theme";

function MarkSample({ shape }: { shape: MarkerShape }) {
  const { paths, fill, stroke, width } = markerOutline({ shape, color: INK.muted }, 0, 0);
  return (
    <svg class="mark-sample" viewBox="-8 -8 16 16" aria-hidden="true">
      <path d={paths.map((path) => `M${path.join(" ")}Z`).join("")} style={{ fill, stroke, strokeWidth: width }} />
    </svg>
  );
}

/** What the line styles and marks of the charts mean. */
export function Key() {
  return (
    <ul class="key" aria-label="Key to the charts">
      <li>
        <LineSample color={INK.muted} dash="dashed" /> train
      </li>
      <li>
        <LineSample color={INK.muted} /> validation
      </li>
      {MARK_MEANINGS.map(([shape, meaning]) => (
        <li key={shape}>
          <MarkSample shape={shape} /> {meaning}
        </li>
      ))}
      <li>▴ off the scale</li>
    </ul>
  );
}
