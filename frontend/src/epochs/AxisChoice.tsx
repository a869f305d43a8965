import type { Experiment } from "../api/types";
import { bind, Segmented, Select } from "../ui/controls";
import { type Axis, counterAxis } from "./axes";
import * as state from "./state";

const BUILT_IN: [Axis, string][] = [
  ["epoch", "Epoch"],
  ["step", "Step"],
  ["time", "Time"],
];

/** The runs' rising scalars are offered behind a fourth button, where they have any. */
export function AxisChoice({ selected }: { selected: Experiment[] }) {
  const [axis, { onChange }] = [state.axisFor(selected), bind(state.axis)];
  const counters = state.countersOf(selected).map((name): [Axis, string] => [counterAxis(name), name]);
  const chosen = counters.find(([option]) => option === axis);
  const [scalar] = chosen ?? counters[0] ?? [];
  return (
    <>
      <Segmented<Axis>
        label="Horizontal axis"
        value={axis}
        onChange={onChange}
        options={scalar ? [...BUILT_IN, [scalar, "Scalar"]] : BUILT_IN}
      />
      {chosen && (
        <Select
          bare
          label="Scalar on the horizontal axis"
          value={axis}
          onChange={(value) => onChange(value as Axis)}
          options={counters}
        />
      )}
    </>
  );
}
