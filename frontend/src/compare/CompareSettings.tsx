import { batch } from "@preact/signals";
import type { Goal, Metric, Overview, Split, Standings } from "../api/types";
import { own, toggled } from "../collections";
import { SharedSettings } from "../settings/SharedSettings";
import { isLive } from "../state/data";
import { compile } from "../text/match";
import { bind, Checkbox, Segmented, Select } from "../ui/controls";
import { SidebarSection } from "../ui/layout";
import { ConditionField } from "./Conditions";
import { HPARAM, hparamsIn } from "./groups";
import { listedMetrics } from "./listed";
import { wholeExperiments } from "./ranking";
import { SetAside } from "./SetAside";
import * as state from "./state";

const SPLIT_TITLES = { train: "Train", validation: "Validation", test: "Test" };

interface Props {
  overview: Overview;
  metrics: Metric[];
  metric: Metric;
  /** The latest that arrived, which may be of the metric before. */
  standings: Standings | undefined;
  also: string[];
  hparams: string[];
}

/** A filter can name any other. */
const MOST_HPARAMS_LISTED = 100;

function Choices(props: { label: string; names: string[]; chosen: string[]; onChange(chosen: string[]): void }) {
  const { label, names, chosen, onChange } = props;
  return (
    <fieldset class="field">
      <legend>{label}</legend>
      <div class="choices">
        {names.slice(0, MOST_HPARAMS_LISTED).map((name) => (
          <Checkbox
            key={name}
            label={name}
            value={chosen.includes(name)}
            onChange={() => onChange(toggled(chosen, name))}
          />
        ))}
      </div>
    </fieldset>
  );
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

export function CompareSettings({ overview, metrics, metric, standings, also, hparams }: Props) {
  const varying = standings?.varying ?? [];
  const aside = Object.entries(standings?.set_aside ?? {});
  const goal = state.goal.value ?? metric.goal ?? "min";
  const split = metric.splits.find((one) => one === state.split.value) ?? standings?.split ?? "validation";
  const chooseSplit = (chosen: Split) =>
    batch(() => {
      state.split.value = chosen;
      state.scoreRange.value = null;
    });
  const chooseGoal = (chosen: Goal) =>
    batch(() => {
      state.goal.value = chosen;
      state.sort.value = null;
    });
  const groupedBy = hparamsIn(state.groupBy.value);
  const groupBy = (names: string[]) => bind(state.groupBy).onChange(names.length ? HPARAM + names.join() : "seed");
  const listed = listedMetrics(metrics, metric.name);
  // A report holds only so many metrics beside the best.
  const isHeld = ({ name, final_tags: tags }: Metric) =>
    isLive() || tags.length > 0 || own(standings?.also ?? {}, name);
  const others = listed.filter((other) => other !== metric && isHeld(other));
  return (
    <>
      <SidebarSection title="Ranking">
        <Select
          label="Metric"
          value={metric.name}
          onChange={state.chooseMetric}
          options={listed.map(({ name }) => [name, name])}
        />
        {metric.splits.length > 1 && (
          <Segmented
            label="Split"
            value={split}
            onChange={chooseSplit}
            options={metric.splits.map((one) => [one, SPLIT_TITLES[one]])}
          />
        )}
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
      {(varying.length > 0 || aside.length > 0) && (
        <SidebarSection title="Hyperparameters">
          {varying.length > 0 && (
            <>
              <ConditionField names={varying} tables={wholeExperiments(overview).map((one) => one.hparams)} />
              <Choices label="Columns" names={varying} chosen={hparams} onChange={bind(state.hparamColumns).onChange} />
            </>
          )}
          <SetAside aside={aside} varying={varying} />
        </SidebarSection>
      )}
      <SidebarSection title="Groups">
        <Select
          label="Group runs by"
          value={groupedBy.length ? HPARAM + groupedBy[0] : state.groupBy.value}
          onChange={bind(state.groupBy).onChange}
          options={[
            ["seed", "Repeats: all but seed or fold"],
            ["pattern", "Regular expression"],
            ...varying.map((key) => [HPARAM + key, key] as const),
          ]}
        />
        {groupedBy.length > 0 && varying.length > 1 && (
          <Choices
            label="And by"
            names={varying.filter((name) => name !== groupedBy[0])}
            chosen={groupedBy}
            onChange={groupBy}
          />
        )}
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
                value={also.includes(name)}
                onChange={() => bind(state.extraMetrics).onChange(toggled(also, name))}
              />
            ))}
          </div>
        </SidebarSection>
      )}
      <SharedSettings overview={overview} />
    </>
  );
}
