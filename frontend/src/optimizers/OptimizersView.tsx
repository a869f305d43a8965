import type { Overview } from "../api/types";
import type { LoggedPhase } from "../api/wire/phases";
import { readOptimizers } from "../state/data";
import { linked } from "../state/link";
import { isText, orNull } from "../state/shapes";
import { formatList } from "../text/format";
import { shortName } from "../text/names";
import { bind } from "../ui/controls";
import { Headline, ViewLayout } from "../ui/layout";
import { RunChoice } from "../ui/RunChoice";
import { OPTIMIZER_RECIPES } from "../ui/recipes";
import { Empty, Failure, Pending, Recipes } from "../ui/states";
import { ComponentsCard, hasComponents, hasLoss } from "./ComponentsCard";
import { PhaseCard } from "./PhaseCard";
import { phaseNames } from "./phases";

interface Run {
  name: string;
  phases: LoggedPhase[];
}

/** Null shows the first run that says why it stopped. */
const chosen = linked("optimized", null, orNull(isText));

export const optimizedRuns = ({ experiments, without_curves: others }: Overview): Run[] => [
  ...experiments.filter((experiment) => experiment.phases.length > 0 || hasComponents(experiment)),
  ...others,
];

/** A checkpoint's optimizer has no name, and adds nothing to a line that has one. */
function sequence({ phases }: Run): string {
  const named = phases.filter(({ optimizer }) => optimizer !== "Unnamed optimizer");
  const names = (named.length > 0 ? named : phases).map(({ optimizer }) => optimizer);
  return formatList(names, 4) || "no optimizer logged";
}

const advice = ({ stop, source }: LoggedPhase) =>
  stop?.remedy ??
  stop?.explanation ??
  (source ? "As this run's files state it." : "Settings that differ from the default are marked.");

export function OptimizersView({ overview }: { overview: Overview }) {
  const { data: stated, error } = readOptimizers();
  const byName = new Map(optimizedRuns(overview).map((one) => [one.name, one]));
  for (const { run: name, phases } of stated?.runs ?? []) byName.set(name, { name, phases });
  const runs = [...byName.values()];
  const run =
    runs.find(({ name }) => name === chosen.value) ?? runs.find(({ phases }) => phases.at(-1)?.stop) ?? runs[0];
  if (!stated && (!run || (chosen.value !== null && !byName.has(chosen.value)))) {
    return (
      <main>
        <Pending error={error} height={240} />
      </main>
    );
  }
  if (!run) {
    return (
      <main>
        <Empty icon="optimizers" title="These logs hold no optimizer">
          <p>Log one to see its settings, its phases on the curves, and why L-BFGS stopped.</p>
          <Recipes recipes={OPTIMIZER_RECIPES} />
        </Empty>
      </main>
    );
  }
  const experiment = overview.experiments.find(({ name }) => name === run.name);
  const [names, last] = [phaseNames(run.phases), run.phases.at(-1)];
  const choices = runs.map((one) => ({ name: one.name, detail: sequence(one) }));
  return (
    <ViewLayout
      sidebar={<RunChoice title="Runs" choices={choices} current={run.name} onChoose={bind(chosen).onChange} />}
    >
      <div class="stack" key={run.name}>
        <Headline
          title={`${shortName(run.name)}: ${last?.stop ? `${last.optimizer} ${last.stop.outcome}` : sequence(run)}`}
        >
          {last
            ? advice(last)
            : "DeepXDECallback or Writer.add_optimizer would add the phases, and why L-BFGS stopped."}
        </Headline>
        <Failure error={error} />
        {experiment && hasLoss(experiment) && <ComponentsCard experiment={experiment} />}
        {run.phases.map((phase, index) => (
          <PhaseCard key={index} name={names[index] as string} phase={phase} />
        ))}
      </div>
    </ViewLayout>
  );
}
