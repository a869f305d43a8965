import type { Weight } from "../api/types";
import { formatCount, formatNumber } from "../text/format";

/** Longer lists are summed up, and open on request. */
const INLINE_VALUES = 4;
const MAX_BARS = 64;
const MAX_LISTED = 2000;

export const weightValues = (weight: Weight | null): (number | null)[] =>
  Array.isArray(weight) ? weight.flatMap(weightValues) : [weight];

export const largestMagnitude = (weights: (Weight | null)[]) =>
  weights.flatMap(weightValues).reduce<number>((largest, value) => Math.max(largest, Math.abs(value ?? 0)), 0);

/** Null where the parts differ in shape, as the weights of several heads do. */
export function shapeOf(weight: Weight): number[] | null {
  if (!Array.isArray(weight)) return [];
  const [first = [], ...others] = weight.map(shapeOf);
  return first && others.every((other) => String(other) === String(first) && other) ? [weight.length, ...first] : null;
}

interface Props {
  weight: Weight;
  color: string;
  /** The magnitude of a full bar. */
  scale: number;
  /** Whether any weight beside this one is negative; the bars then start from the middle. */
  signed: boolean;
}

function ScalarBar({ value, color, scale, signed }: Omit<Props, "weight"> & { value: number }) {
  const width = (Math.abs(value) / (scale || 1)) * (signed ? 50 : 100);
  const left = signed ? 50 - (value < 0 ? width : 0) : 0;
  return (
    <span class={signed ? "bar signed" : "bar"}>
      <span style={{ marginLeft: `${left}%`, width: `${width}%`, background: color }} />
    </span>
  );
}

function Columns({ values, color, scale, signed }: Omit<Props, "weight"> & { values: (number | null)[] }) {
  // Where there are more values than bars, each bar spans the lowest to the highest of its share.
  const size = Math.ceil(values.length / MAX_BARS);
  const count = Math.ceil(values.length / size);
  const bars = Array.from({ length: count }, (_, index) => {
    const part = values.slice(index * size, (index + 1) * size).map((value) => (value ?? 0) / (scale || 1));
    const [low, high] = [part.reduce((a, b) => Math.min(a, b), 0), part.reduce((a, b) => Math.max(a, b), 0)];
    return `M${index + 0.1} ${-high}h0.8V${-low}h-0.8Z`;
  });
  return (
    <svg
      class="weight-columns"
      style={{ width: `${Math.min(140, count * 12)}px` }}
      viewBox={`0 -1 ${count} ${signed ? 2 : 1}`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      <path d={bars.join("")} style={{ fill: color }} />
      <path d={`M0 0H${count}`} class="baseline" />
    </svg>
  );
}

function listed(weight: Weight): string {
  if (!Array.isArray(weight)) return formatNumber(weight, 3).padStart(9);
  return weight.map(listed).join(Array.isArray(weight[0]) ? "\n" : "");
}

/** A mixture weight or a bias, of any shape, as numbers and as bars. */
export function WeightView({ weight, ...look }: Props) {
  const values = weightValues(weight);
  const shape = shapeOf(weight);
  if (values.length === 1) {
    return (
      <div class="weight">
        <span class="number">{formatNumber(values[0])}</span>
        <ScalarBar value={values[0] ?? 0} {...look} />
      </div>
    );
  }
  if (!shape) {
    const heads = (weight as Weight[]).map((head, index) => <WeightView key={index} weight={head} {...look} />);
    return <>{heads}</>;
  }
  const finite = values.filter((value) => value !== null).sort((a, b) => a - b);
  return (
    <div class="weight">
      <Columns values={values} {...look} />
      {values.length <= INLINE_VALUES ? (
        <span>{values.map((value) => formatNumber(value, 3)).join(", ")}</span>
      ) : (
        <details>
          <summary>
            {shape.join("×")} values, {formatNumber(finite[0], 3)} to {formatNumber(finite.at(-1), 3)}
          </summary>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so it must take the focus. */}
          <pre tabIndex={0}>
            {values.length <= MAX_LISTED
              ? listed(weight)
              : `The card's CSV download has all ${formatCount(values.length)}.`}
          </pre>
        </details>
      )}
    </div>
  );
}
