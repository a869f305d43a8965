import { useMemo } from "preact/hooks";
import type { Overview } from "../api/types";
import { ComponentsCard, hasComponents } from "../optimizers/ComponentsCard";
import { SharedSettings } from "../settings/SharedSettings";
import { linked } from "../state/link";
import { inNameOrder, selectedExperiments, selectionKey } from "../state/selection";
import { isCount } from "../state/shapes";
import { plural } from "../text/format";
import { matcher } from "../text/match";
import { shortName } from "../text/names";
import { Button, bind, Search } from "../ui/controls";
import { Headline, ViewLayout } from "../ui/layout";
import { CURVE_RECIPES } from "../ui/recipes";
import { Empty, Recipes } from "../ui/states";
import { EpochSettings } from "./EpochSettings";
import { ExplanationCard } from "./ExplanationCard";
import { Highlights } from "./Highlights";
import { Key } from "./Key";
import { MetricCards } from "./MetricCards";
import { RunSelector } from "./RunSelector";
import { axisFor, explained, metricFilter, pinned } from "./state";

/** Each card costs the page a little even while it is off screen. */
const METRICS_AT_ONCE = 48;
const metricLimit = linked("charts", METRICS_AT_ONCE, isCount);

export function EpochsView({ overview }: { overview: Overview }) {
  const all = useMemo(() => inNameOrder(overview.experiments).filter(({ metrics }) => metrics.length > 0), [overview]);
  const experiments = useMemo(
    () => new Map(selectedExperiments(all).map((experiment) => [experiment.name, experiment])),
    [all, selectionKey.value],
  );
  const logged = useMemo(() => new Set([...experiments.values()].flatMap(({ metrics }) => metrics)), [experiments]);
  const { value: limit, onChange: setLimit } = bind(metricLimit);
  if (overview.metrics.length === 0) {
    return (
      <main>
        <Empty icon="epochs" title="These logs hold no scalars">
          <p>Log a loss at each batch or each epoch, and its curve appears here.</p>
          <Recipes recipes={CURVE_RECIPES} />
        </Empty>
      </main>
    );
  }

  const selected = [...experiments.values()];
  const axis = axisFor(selected);
  const inExplanation = all.find(({ name }) => name === explained.value);
  const matches = matcher(metricFilter.value);
  const isPinned = (name: string) => pinned.value.includes(name);
  const metrics = overview.metrics
    .filter(({ name }) => logged.has(name) && (isPinned(name) || matches(name)))
    .sort((a, b) => Number(isPinned(b.name)) - Number(isPinned(a.name)));
  const only = selected.length === 1 ? selected[0] : undefined;
  const total = all.filter(({ name, parent }) => parent === null || experiments.has(name)).length;
  const runs = selected.length === total ? plural(total, "run") : `${selected.length} of ${plural(total, "run")}`;

  const sidebar = (
    <>
      <RunSelector experiments={all} selected={experiments} />
      <EpochSettings all={all} selected={selected} />
      <SharedSettings overview={overview} />
    </>
  );
  return (
    <ViewLayout sidebar={sidebar}>
      <Highlights />
      {inExplanation && <ExplanationCard experiment={inExplanation} />}
      {selected.length === 0 ? (
        <Empty icon="epochs" title="No run is selected">
          <p>Tick one or more in the side bar to overlay their curves.</p>
        </Empty>
      ) : (
        <>
          <Headline
            title={`${plural(logged.size, "metric")} in ${only ? shortName(only.name) : runs}`}
            aside={<Search label="Filter metrics" {...bind(metricFilter)} />}
          >
            Click a point to see its batches, or drag over several to zoom in.
          </Headline>
          <Key />
          <div class="metric-grid">
            {only && hasComponents(only) && matches("loss") && <ComponentsCard experiment={only} />}
            {metrics.slice(0, limit).map(({ name, goal }) => (
              <MetricCards key={name} metric={name} goal={goal} axis={axis} experiments={experiments} />
            ))}
          </div>
          {metrics.length > limit && (
            <p class="muted more-metrics">
              {limit} of {plural(metrics.length, "metric")}; the filter finds any.{" "}
              <Button look="link" onClick={() => setLimit(limit + METRICS_AT_ONCE)}>
                Show more
              </Button>
            </p>
          )}
          {metrics.length === 0 && <p class="muted">No metric matches “{metricFilter.value}”.</p>}
        </>
      )}
    </ViewLayout>
  );
}
