import type { EnsembleBrief, Overview } from "../api/types";
import { experimentColor } from "../state/selection";
import { formatCompact, formatList, plural } from "../text/format";
import { byName, matcher } from "../text/match";
import { bind, Search } from "../ui/controls";
import { SidebarSection } from "../ui/layout";
import { Choice } from "../ui/RunChoice";
import { modelFilter, showEnsemble } from "./state";

/** People know a model by its experiment; its run is needed only where an experiment has several. */
export function modelNames({ ensembles }: Overview): Map<string, string> {
  const counts = new Map<string, number>();
  for (const { experiment } of ensembles) counts.set(experiment, (counts.get(experiment) ?? 0) + 1);
  return new Map(ensembles.map(({ run, experiment }) => [run, counts.get(experiment) === 1 ? experiment : run]));
}

function describe({ source_title: source, members, params, at_least: atLeast, trees }: EnsembleBrief): string {
  const size = params !== null && `${atLeast ? "≥ " : ""}${formatCompact(params)}`;
  return [source, plural(members, "member"), size, trees && plural(trees, "tree").replace(" ", "\u00a0")]
    .filter(Boolean)
    .join(" · ");
}

export function ModelList({ overview, current }: { overview: Overview; current: string }) {
  const names = modelNames(overview);
  const matches = matcher(modelFilter.value);
  const listed = overview.ensembles
    .filter(({ run }) => matches(names.get(run) ?? run))
    .sort((a, b) => byName(a.experiment, b.experiment));
  const without = overview.experiments.filter(({ model, parent }) => parent === null && model === null);
  return (
    <SidebarSection title="Models" grow>
      <Search label="Filter models" {...bind(modelFilter)} />
      <div class="run-list" role="radiogroup" aria-label="Models">
        {listed.map((brief) => (
          <Choice
            key={brief.run}
            group="model"
            name={names.get(brief.run)}
            detail={describe(brief)}
            color={experimentColor(brief.experiment)}
            checked={brief.run === current}
            onChoose={() => showEnsemble(brief.run)}
          />
        ))}
      </div>
      {listed.length === 0 && <p class="muted">No model matches.</p>}
      {without.length > 0 && (
        <p class="muted fine-print">
          No model was found for {formatList(without.map(({ name }) => name))}. Save a checkpoint in a run's folder, or
          log its graph.
        </p>
      )}
    </SidebarSection>
  );
}
