import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Curve, Experiment, Findings } from "../api/types";
import { groupBy, present } from "../collections";
import { restarts } from "../state/reading";
import { experimentColor } from "../state/selection";
import { formatCount, formatNumber, plural } from "../text/format";
import { byName } from "../text/match";
import { Button } from "../ui/controls";
import { highlighting, Swatch } from "../ui/Swatch";
import { inspectBatch } from "./inspect";
import type { ChartContext } from "./overlays";

const FIRST_ROWS = 5;

function BatchLink(props: {
  metric: string;
  curve?: Curve;
  batch: { epoch: number | null; step: number };
  children: string;
}) {
  const { metric, curve, batch, children } = props;
  if (!curve?.batches) return <span>{children}</span>;
  return (
    <Button look="link" onClick={() => inspectBatch(metric, curve, batch)}>
      {children}
    </Button>
  );
}

function restartText({ restarts: events }: Experiment): string | null {
  if (events.length === 0) return null;
  const replaced = events.reduce((sum, event) => sum + event.replaced, 0);
  const when = events.length === 1 ? `restarted at step ${formatCount(events[0]?.step)}` : `${events.length} restarts`;
  return restarts.value === "replace" && replaced > 0
    ? `${when}, replacing ${plural(replaced, "point")} of the run`
    : when;
}

function remarks(metric: string, curves: Curve[], experiment?: Experiment, findings?: Findings): ComponentChildren[] {
  const { best, overfit_from: overfitFrom, first_nonfinite: broken } = findings ?? {};
  const spikes = curves.flatMap((curve) => curve.spikes.map((spike) => ({ curve, spike })));
  const [largest] = spikes.sort((a, b) => Math.abs(b.spike.value) - Math.abs(a.spike.value));
  const restart = experiment && restartText(experiment);
  return [
    best && (
      <span>
        best {best.split === "validation" ? "" : `${best.split} `}
        <b>{formatNumber(best.value)}</b> at epoch {best.epoch}
      </span>
    ),
    overfitFrom == null ? null : (
      <span class="caution" title="From here on, validation gets worse while training still improves">
        overfits from epoch {overfitFrom}
      </span>
    ),
    largest && (
      <BatchLink metric={metric} curve={largest.curve} batch={largest.spike}>
        {`${spikes.length > 1 ? `${spikes.length} spikes, the largest` : "spike"} at step ${formatCount(largest.spike.step)}`}
      </BatchLink>
    ),
    broken && (
      <BatchLink metric={metric} curve={curves.find(({ split }) => split === broken.split)} batch={broken}>
        {`first NaN or infinity at step ${formatCount(broken.step)}`}
      </BatchLink>
    ),
    restart && <span>{restart}</span>,
    experiment?.ranks.length ? <span>{experiment.ranks.length} ranks pooled</span> : null,
  ].filter(present);
}

/** The chart's legend, with what a person would look for in each experiment. */
export function FindingsList({ context }: { context: ChartContext }) {
  const [expanded, setExpanded] = useState(false);
  const main = context.plotted.map(({ curve }) => curve).filter(({ role }) => role === "main");
  const all = [...groupBy(main, (curve) => curve.experiment)].sort(([a], [b]) => byName(a, b));
  const folds = all.length > FIRST_ROWS + 1;
  return (
    <ul class="findings">
      {(folds && !expanded ? all.slice(0, FIRST_ROWS) : all).map(([name, curves]) => (
        <li key={name} {...highlighting(name)}>
          <span class="finding-name">
            <Swatch color={experimentColor(name)} />
            {name}
          </span>
          <span class="remarks">
            {remarks(context.metric, curves, context.experiments.get(name), context.findings.get(name))}
          </span>
        </li>
      ))}
      {folds && (
        <li class="findings-more">
          <Button look="link" onClick={() => setExpanded(!expanded)}>
            {expanded ? "Show fewer" : `Show ${all.length - FIRST_ROWS} more`}
          </Button>
        </li>
      )}
    </ul>
  );
}
