import { batch } from "@preact/signals";
import type { Overview } from "../api/types";
import * as compare from "../compare/state";
import { isLive } from "../state/data";
import { apart, forgetSettings, hparamChoices, partAt, restarts, splits, stepsPerEpoch } from "../state/reading";
import { CopyButton } from "../ui/CopyButton";
import { Button } from "../ui/controls";
import { SidebarSection } from "../ui/layout";
import { tomlOf } from "./toml";

function forgetAll(): void {
  batch(() => {
    forgetSettings();
    compare.metric.value = compare.split.value = compare.goal.value = null;
  });
}

/** What was overruled in this page, as the lines that make it hold for the command and for colleagues too. */
export function SharedSettings({ overview }: { overview: Overview }) {
  const usual = overview.metrics[0];
  const ranked = overview.metrics.find(({ name }) => name === (compare.metric.value ?? usual?.name));
  const split = compare.split.value;
  const goal = compare.goal.value;
  const lines = tomlOf({
    ...{ steps: stepsPerEpoch.value, splits: splits.value, apart: apart.value, restarts: restarts.value },
    ...{ partAt: partAt.value, hparams: hparamChoices.value },
    metric: ranked && split ? `${split}/${ranked.name}` : ranked && ranked !== usual ? ranked.name : null,
    goals: ranked && goal && goal !== ranked.goal ? [[ranked.name, goal]] : [],
  });
  if (!lines || !isLive()) return null;
  return (
    <SidebarSection title="Set in this page" aside={<CopyButton label="Copy the settings" text={`${lines}\n`} />}>
      <pre class="toml">{lines}</pre>
      <p class="muted fine-print">
        To share them, paste these lines into <code>tb-ensemble.toml</code> at the top of the logdir.{" "}
        <Button look="link" onClick={forgetAll}>
          Forget them
        </Button>
      </p>
    </SidebarSection>
  );
}
