import type { Experiment } from "../api/types";
import { isLive } from "../state/data";
import { restarts, stepsPerEpoch } from "../state/reading";
import { bind, Checkbox, Segmented } from "../ui/controls";
import { SidebarSection } from "../ui/layout";
import { StepsForm, StepsSettings } from "./StepsForm";
import * as state from "./state";

function Smoothing() {
  return (
    <label class="slider">
      <span>Smoothing</span>
      <input
        type="range"
        aria-label="Smoothing"
        min={0}
        max={0.99}
        step={0.01}
        value={state.smoothing.value}
        onInput={(event) => {
          state.smoothing.value = event.currentTarget.valueAsNumber;
        }}
      />
      <span class="number">{state.smoothing.value.toFixed(2)}</span>
    </label>
  );
}

export function EpochSettings({ selected }: { selected: Experiment[] }) {
  const restarted = selected.some((experiment) => experiment.restarts.length > 0) || restarts.value === "append";
  const targets = [
    { label: "All runs", experiments: [null] },
    ...selected.map(({ name }) => ({ label: name, experiments: [name] })),
  ];
  return (
    <SidebarSection title="Charts">
      <Segmented
        label="Horizontal axis"
        {...bind(state.axis)}
        options={[
          ["epoch", "Epoch"],
          ["step", "Step"],
          ["time", "Time"],
        ]}
      />
      <Smoothing />
      <div>
        <Checkbox label="Ignore outliers in the y axis" {...bind(state.ignoreOutliers)} />
        <Checkbox label="Shade each epoch's min to max" {...bind(state.showBands)} />
        {selected.some(({ ranks }) => ranks.length > 0) && (
          <Checkbox label="Show each rank" {...bind(state.showRanks)} />
        )}
        {restarted && restarts.value === "replace" && (
          <Checkbox label="Show replaced attempts" {...bind(state.showReplaced)} />
        )}
      </div>
      {restarted && isLive() && (
        <Segmented
          label="After a restart, the new points"
          {...bind(restarts)}
          options={[
            ["replace", "Replace"],
            ["append", "Append"],
          ]}
        />
      )}
      {isLive() && (
        <details open={stepsPerEpoch.value.length > 0 || undefined}>
          <summary>Steps per epoch</summary>
          <StepsForm targets={targets} />
          <StepsSettings />
        </details>
      )}
    </SidebarSection>
  );
}
