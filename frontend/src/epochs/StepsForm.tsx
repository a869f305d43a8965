import { batch } from "@preact/signals";
import { useState } from "preact/hooks";
import { isLive } from "../state/data";
import { setStepsPerEpoch, stepsPerEpoch } from "../state/reading";
import { isCount } from "../state/shapes";
import { formatCount, formatList } from "../text/format";
import { IconButton, Select } from "../ui/controls";
import { Name } from "../ui/Name";
import { inspection } from "./state";

export const MOST_TARGETS = 200;

/** Open batches are closed, since their range was counted in the old epochs. */
function changeSteps(experiments: (string | null)[], steps: number | null): void {
  batch(() => {
    inspection.value = null;
    for (const experiment of experiments) setStepsPerEpoch(experiment, steps);
  });
}

export interface Target {
  label: string;
  /** Null stands for every experiment, later ones too. */
  experiments: (string | null)[];
}

export function StepsForm({ targets }: { targets: Target[] }) {
  const [text, setText] = useState("");
  const [chosen, setChosen] = useState("0");
  const target = targets[Number(chosen)] ?? targets[0];
  const submit = (event: Event) => {
    event.preventDefault();
    const steps = Number(text);
    if (!isCount(steps)) return;
    changeSteps(target?.experiments ?? [], steps);
    setText("");
  };
  return (
    <form class="steps-form" onSubmit={submit}>
      <input
        type="number"
        min={1}
        step={1}
        required
        aria-label="Steps per epoch"
        placeholder="Steps"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      {targets.length > 1 && (
        <Select
          bare
          label="For which runs"
          value={chosen}
          onChange={setChosen}
          options={targets.map(({ label }, index) => [String(index), label])}
        />
      )}
      <button type="submit" class="outlined">
        Set
      </button>
    </form>
  );
}

export function StepsSettings() {
  return (
    <ul class="steps-settings">
      {stepsPerEpoch.value.map(({ experiment, steps }) => (
        <li key={experiment}>
          <Name name={experiment ?? "All runs"} />
          <b>{formatCount(steps)}</b>
          <IconButton
            icon="close"
            label={`Forget the steps per epoch of ${experiment ?? "all runs"}`}
            onClick={() => changeSteps([experiment], null)}
          />
        </li>
      ))}
    </ul>
  );
}

/** For experiments whose epochs are unknown. They are drawn and ranked by step without it. */
export function OfferSteps({ names }: { names: string[] }) {
  if (names.length === 0) return null;
  if (!isLive()) return <p class="offer">To see epochs, write the report again with --steps-per-epoch.</p>;
  const each = names.slice(0, MOST_TARGETS).map((name) => ({ label: name, experiments: [name] }));
  return (
    <div class="offer">
      To see {formatList(names, 2)} by epoch, say how many steps make one.
      <StepsForm
        targets={names.length > 1 ? [{ label: `These ${names.length} runs`, experiments: names }, ...each] : each}
      />
    </div>
  );
}
