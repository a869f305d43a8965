import { useMemo } from "preact/hooks";
import { isLive, readSweeps } from "../../state/data";
import { plural } from "../../text/format";
import { Select } from "../../ui/controls";
import { useLatest } from "../../ui/hooks";
import { Card } from "../../ui/layout";
import { Failure } from "../../ui/states";
import type { Ranking } from "../ranking";
import * as state from "../state";
import { conditionText } from "../where";
import { EffectsCard } from "./EffectsCard";
import { ParallelCard } from "./ParallelCard";

const MOST_AXES = 20;

/** `everyone` is the ranking before any filter, and `shown` after. */
export function SweepCards({ everyone, shown }: { everyone: Ranking; shown: Ranking }) {
  const { sweeps, metric, split, goal } = everyone;
  const whole = sweeps.find(({ experiments }) => experiments[0] === state.sweep.value) ?? sweeps[0];
  const where = state.conditions.value.map(conditionText);
  const filtered =
    whole && where.length > 0 && isLive() ? readSweeps({ metric, on: split, goal, where }) : { data: everyone };
  const latest = useLatest<Pick<Ranking, "sweeps">>(filtered.data) ?? everyone;
  const { members, entries, names } = useMemo(() => {
    const members = new Set(whole?.experiments);
    const entries = everyone.entries.filter(({ experiment }) => members.has(experiment.name));
    // The setting that mattered most stands next to the score.
    const names = (whole?.effects ?? []).flatMap((effect) => effect.names).slice(0, MOST_AXES);
    return { members, entries, names };
  }, [everyone, whole]);
  if (!whole) return null;
  const kept = new Set(shown.entries.map(({ experiment }) => experiment.name));
  const sweep = latest.sweeps.find(({ experiments }) => experiments.some((name) => members.has(name)));
  const isFiltered = state.filter.value || state.scoreRange.value || (where.length > 0 && !isLive());
  const hidden = isFiltered ? (sweep?.experiments.filter((name) => !kept.has(name)).length ?? 0) : 0;
  const choice = sweeps.length > 1 && (
    <Select
      bare
      label="Sweep"
      value={whole.experiments[0] ?? ""}
      onChange={(first) => {
        state.sweep.value = first;
      }}
      options={sweeps.map(({ experiments, effects }) => [
        experiments[0] ?? "",
        `${plural(experiments.length, "run")} by ${effects[0]?.names[0]}${effects.length > 1 ? ", …" : ""}`,
      ])}
    />
  );
  return (
    <>
      {"error" in filtered && <Failure error={filtered.error} />}
      <ParallelCard {...{ metric, names, entries, kept }} />
      {sweep ? (
        <EffectsCard
          {...{ ranking: everyone, sweep, actions: choice }}
          caveat={hidden ? `This includes ${plural(hidden, "run")} that the filters hide.` : undefined}
        />
      ) : (
        <Card title="Which setting mattered?" class="full-row" actions={choice}>
          <p class="card-text muted">No setting of this sweep varies among the runs that the filters leave.</p>
        </Card>
      )}
    </>
  );
}
