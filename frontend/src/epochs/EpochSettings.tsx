import type { Experiment } from "../api/types";
import { isLive } from "../state/data";
import { restarts, stepsPerEpoch } from "../state/reading";
import { bind, Checkbox, Segmented } from "../ui/controls";
import { SidebarSection } from "../ui/layout";
import { AxisChoice } from "./AxisChoice";
import { RepeatsChoice } from "./RepeatsChoice";
import { MOST_TARGETS, StepsForm, StepsSettings, type Target } from "./StepsForm";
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

/** The first is the default. It changes only selected runs, and spares logged epochs if some of those runs have none. */
function stepsTargets(all: Experiment[], selected: Experiment[]): Target[] {
  const isSet = (name: string) => stepsPerEpoch.value.some(({ experiment }) => [null, name].includes(experiment));
  const lacks = ({ name, epochs }: Experiment) => epochs === null || isSet(name);
  const whole = all.filter(({ parent }) => parent === null);
  const each = selected.slice(0, MOST_TARGETS).map(({ name }) => ({ label: name, experiments: [name] }));
  const everyRun = {
    label: whole.every(lacks) ? "All runs" : "All runs, overruling logged epochs",
    experiments: [null],
  };
  if (whole.every(lacks) && selected.length >= whole.length) return [everyRun, ...each];
  const several = (label: string, runs: Experiment[]) => ({ label, experiments: runs.map(({ name }) => name) });
  const lacking = selected.filter(lacks);
  return [
    ...(lacking.length > 0 && lacking.length < selected.length
      ? [several("Selected runs without epochs", lacking)]
      : []),
    ...(selected.length > 1 ? [several("The selected runs", selected)] : []),
    ...each,
    everyRun,
  ];
}

export function EpochSettings({ all, selected }: { all: Experiment[]; selected: Experiment[] }) {
  const restarted =
    selected.some(({ name, restarts: own }) => own.length > 0 || /#\d+$/.test(name)) || restarts.value === "append";
  return (
    <SidebarSection title="Charts">
      <AxisChoice selected={selected} />
      <RepeatsChoice all={all} selected={selected} />
      <Smoothing />
      <div>
        <Checkbox label="Log horizontal axis" {...bind(state.logX)} />
        <Checkbox label="Ignore outliers in the y axis" {...bind(state.ignoreOutliers)} />
        <Checkbox label="Shade min to max" {...bind(state.showBands)} />
        {selected.some(({ ranks }) => ranks > 1) && <Checkbox label="Show each rank" {...bind(state.showRanks)} />}
        {restarted && restarts.value !== "append" && (
          <Checkbox label="Show replaced attempts" {...bind(state.showReplaced)} />
        )}
      </div>
      {restarted && isLive() && (
        <Segmented<"replace" | "append">
          label="After a restart, the new points"
          {...bind(restarts)}
          value={restarts.value ?? "replace"}
          options={[
            ["replace", "Replace"],
            ["append", "Append"],
          ]}
        />
      )}
      {isLive() && (
        <details open={stepsPerEpoch.value.length > 0 || undefined}>
          <summary>Steps per epoch</summary>
          <StepsForm targets={stepsTargets(all, selected)} />
          <StepsSettings />
        </details>
      )}
    </SidebarSection>
  );
}
