import { batch } from "@preact/signals";
import { useState } from "preact/hooks";
import { folderOf } from "../runs/folder";
import { isLive } from "../state/data";
import { setStepsPerEpoch, stepsPerEpoch } from "../state/reading";
import { isCount, MOST_STEPS } from "../state/shapes";
import { formatCount, formatList } from "../text/format";
import { shortName } from "../text/names";
import { bind, IconButton, Select } from "../ui/controls";
import { Name } from "../ui/Name";
import { inspection, sought } from "./state";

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

export function StepsForm({ targets, onSet }: { targets: Target[]; onSet?(): void }) {
  const [text, setText] = useState("");
  const [chosen, setChosen] = useState("");
  const [isRefused, setRefused] = useState(false);
  const target = targets.find(({ label }) => label === chosen) ?? targets[0];
  const submit = (event: Event) => {
    event.preventDefault();
    const steps = Number(text);
    const fits = isCount(steps) && steps <= MOST_STEPS;
    setRefused(!fits);
    if (!fits) return;
    batch(() => {
      changeSteps(
        (target?.experiments ?? []).map((name) => name && folderOf(name)),
        steps,
      );
      onSet?.();
    });
    setText("");
  };
  return (
    <form onSubmit={submit} noValidate>
      <div class="steps-form">
        <input
          type="number"
          min={1}
          step={1}
          aria-label="Steps per epoch"
          aria-invalid={isRefused}
          placeholder="Steps"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        {targets.length > 1 && (
          <Select
            bare
            label="For which runs"
            value={target?.label ?? ""}
            onChange={setChosen}
            options={targets.map(({ label }) => [label, label])}
          />
        )}
        <button type="submit" class="outlined">
          Set
        </button>
      </div>
      {isRefused && (
        <p class="caution" role="alert">
          Enter a whole number from 1 to 10<sup>15</sup>.
        </p>
      )}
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
export function OfferSteps({ metric, names }: { metric: string; names: string[] }) {
  if (names.length === 0) return null;
  if (!isLive()) return <p class="offer">To see epochs, write the report again with --steps-per-epoch.</p>;
  const each = names.slice(0, MOST_TARGETS).map((name) => ({ label: name, experiments: [name] }));
  return (
    <div class="offer">
      To see {formatList(names.map(shortName), 2)} by epoch, say how many steps make one.
      <StepsForm
        targets={names.length > 1 ? [{ label: `These ${names.length} runs`, experiments: names }, ...each] : each}
        onSet={() => bind(sought).onChange({ metric })}
      />
    </div>
  );
}
