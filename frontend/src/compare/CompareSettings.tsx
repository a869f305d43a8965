import { batch } from "@preact/signals";
import type { Goal, Overview } from "../api/types";
import { own, toggled, unique } from "../collections";
import { SharedSettings } from "../settings/SharedSettings";
import { byName, compile } from "../text/match";
import { bind, Checkbox, Segmented, Select } from "../ui/controls";
import { SidebarSection } from "../ui/layout";
import { HPARAM } from "./groups";
import { wholeExperiments } from "./ranking";
import * as state from "./state";

/** The most telling come first, and `metric` in tb-ensemble.toml can name any other. */
const MOST_METRICS_LISTED = 200;

interface Props {
  overview: Overview;
  metrics: Overview["metrics"];
  metric: string;
  goal: Goal;
  extraMetrics: string[];
}

/** Only those that take more than one value can tell runs apart. */
function varyingHparams(overview: Overview): string[] {
  const tables = wholeExperiments(overview).map(({ hparams }) => hparams);
  const varies = (key: string) =>
    unique(tables.map((table) => own(table, key)).filter((value) => value !== undefined)).length > 1;
  return unique(tables.flatMap(Object.keys)).filter(varies).sort(byName);
}

function PatternField() {
  const { value, onChange } = bind(state.pattern);
  const valid = compile(value) !== null;
  return (
    <div class="field">
      <input
        type="text"
        aria-label="Regular expression"
        aria-invalid={!valid}
        placeholder="lr_([0-9.]+)"
        spellcheck={false}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <small class={valid ? "muted" : "caution"}>
        {valid
          ? "Runs with the same match, or the same captured parts, are a group."
          : "This is not a valid regular expression."}
      </small>
    </div>
  );
}

export function CompareSettings({ overview, metrics, metric, goal, extraMetrics }: Props) {
  const chooseMetric = (name: string) =>
    batch(() => {
      state.metric.value = name;
      state.goal.value = state.sort.value = null;
    });
  const chooseGoal = (chosen: Goal) =>
    batch(() => {
      state.goal.value = chosen;
      state.sort.value = null;
    });
  const listed = metrics.filter(({ name }, index) => index < MOST_METRICS_LISTED || name === metric);
  const others = listed.filter(({ name }) => name !== metric);
  return (
    <>
      <SidebarSection title="Ranking">
        <Select
          label="Metric"
          value={metric}
          onChange={chooseMetric}
          options={listed.map(({ name }) => [name, name])}
        />
        <Segmented
          label="Better is"
          value={goal}
          onChange={chooseGoal}
          options={[
            ["min", "Lower"],
            ["max", "Higher"],
          ]}
        />
      </SidebarSection>
      <SidebarSection title="Groups">
        <Select
          label="Group runs by"
          {...bind(state.groupBy)}
          options={[
            ["seed", "Name, without seed or fold"],
            ["pattern", "Regular expression"],
            ...varyingHparams(overview).map((key) => [HPARAM + key, key] as const),
          ]}
        />
        {state.groupBy.value === "pattern" && <PatternField />}
        <Segmented
          label="Band"
          {...bind(state.band)}
          options={[
            ["std", "Std"],
            ["interval", "95% interval"],
            ["range", "Range"],
          ]}
        />
      </SidebarSection>
      {others.length > 0 && (
        <SidebarSection title="Also show, where the best was" grow>
          <div class="run-list">
            {others.map(({ name }) => (
              <Checkbox
                key={name}
                label={name}
                value={extraMetrics.includes(name)}
                onChange={() => bind(state.extraMetrics).onChange(toggled(extraMetrics, name))}
              />
            ))}
          </div>
        </SidebarSection>
      )}
      <SharedSettings overview={overview} />
    </>
  );
}
