import type { Column } from "../api/types";

const [WIDTH, HEIGHT, MAX_POINTS] = [84, 20, 84];

/** The shape of a curve, on its own scale. */
export function Sparkline({ values, color }: { values: Column; color: string }) {
  const finite = values.filter((value) => value !== null);
  if (finite.length < 2) return null;
  const [low, high] = [finite.reduce((a, b) => Math.min(a, b)), finite.reduce((a, b) => Math.max(a, b))];
  const stride = Math.ceil(values.length / MAX_POINTS);
  const points = values.flatMap((value, index) => {
    // The extremes are always kept, so that thinning cannot hide a spike.
    if (value === null || (index % stride && value !== low && value !== high)) return [];
    const height = high > low ? (value - low) / (high - low) : 0.5;
    return [((index / (values.length - 1)) * WIDTH).toFixed(1), ((1 - height) * HEIGHT).toFixed(1)];
  });
  return (
    <svg class="sparkline" width={WIDTH} height={HEIGHT} aria-hidden="true">
      <polyline points={points.join(" ")} style={{ stroke: color }} />
    </svg>
  );
}
