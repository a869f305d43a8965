import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Curve, Finding } from "../api/types";
import { groupBy, present } from "../collections";
import { experimentColor } from "../state/selection";
import { formatCount, formatNumber } from "../text/format";
import { byName } from "../text/match";
import { Button } from "../ui/controls";
import { Name } from "../ui/Name";
import { highlighting, Swatch } from "../ui/Swatch";
import { GroupRows } from "./GroupRows";
import { inspectFirstNonfinite, inspectLargestSpike, largestSpike } from "./inspect";
import { type ChartContext, findingsOf } from "./overlays";
import { epochName, hasRowPerEpoch } from "./plotted";

const FIRST_ROWS = 7;
const FEWEST_RUNS = 3;

function BatchLink({ curve, open, children }: { curve?: Curve; open(): void; children: string }) {
  if (!curve?.batches) return <span>{children}</span>;
  return (
    <Button look="link" onClick={open}>
      {children}
    </Button>
  );
}

/** By its epoch where that names it and the chart shows epochs, and otherwise by its step. */
function placeOf({ split, basis, epoch, step }: Finding, curves: Curve[], { axis }: ChartContext): string {
  const curve = curves.find((one) => one.split === split);
  const byEpoch = basis === "epoch" || (curve && hasRowPerEpoch(curve) && axis === "epoch");
  return byEpoch && epoch !== null ? epochName(epoch, curve) : `step ${formatCount(step)}`;
}

function remarks(context: ChartContext, name: string, curves: Curve[]): ComponentChildren[] {
  const { metric } = context;
  const [experiment, run] = [context.experiments.get(name), context.runs.get(name)];
  const { best, overfit_from: overfitFrom } = findingsOf(context, name) ?? {};
  const broken = run?.first_nonfinite;
  const [spikes, largest] = [curves.flatMap((curve) => curve.spikes), largestSpike(curves)];
  return [
    best && (
      <span>
        best {best.split === "validation" ? "" : `${best.split} `}
        <b>{formatNumber(best.value)}</b> {best.basis === "window" ? "in the window up to" : "at"}{" "}
        {placeOf(best, curves, context)}
      </span>
    ),
    ...(run?.finals ?? []).map(({ tag, split, value }) => (
      <span key={tag} title={tag}>
        final {split} <b>{value === null ? "not finite" : formatNumber(value)}</b>
      </span>
    )),
    overfitFrom && (
      <span class="caution" title={`From here on, validation ${metric} gets worse while training's still improves`}>
        {metric} overfits from {placeOf(overfitFrom, curves, context)}
      </span>
    ),
    largest && (
      <BatchLink curve={largest.curve} open={() => inspectLargestSpike(metric, curves)}>
        {`${spikes.length > 1 ? `${spikes.length} spikes, the largest` : "spike"} at step ${formatCount(largest.spike.logged_step)}`}
      </BatchLink>
    ),
    broken && (
      <BatchLink
        curve={curves.find(({ split }) => split === broken.split)}
        open={() => inspectFirstNonfinite(metric, run)}
      >
        {`first NaN or infinity at step ${formatCount(broken.step)}`}
      </BatchLink>
    ),
    ...(experiment?.notes ?? []).map((note) => <span key={note}>{note}</span>),
    experiment && experiment.ranks > 1 ? <span>{experiment.ranks} ranks pooled</span> : null,
  ].filter(present);
}

/** The chart's legend, with what a person would look for in each experiment. `names` adds those with no curve. */
export function FindingsList({ context, names = [] }: { context: ChartContext; names?: string[] }) {
  const [expanded, setExpanded] = useState(false);
  const main = context.plotted.map(({ curve }) => curve).filter(({ role }) => role === "main");
  const all = [...groupBy(main, (curve) => curve.experiment), ...names.map((name): [string, Curve[]] => [name, []])];
  const count = context.groups.length + all.length;
  const folds = count > FIRST_ROWS + 1;
  const limit = folds && !expanded ? FIRST_ROWS : count;
  // Groups come first, but leave room for a few single runs, such as those that diverged.
  const groupLimit = Math.min(context.groups.length, limit - Math.min(all.length, FEWEST_RUNS));
  // Where some are folded away, those in which something went wrong are not among them.
  const isAlarming = ([name, curves]: [string, Curve[]]) =>
    Number(
      Boolean(
        folds &&
          (context.runs.get(name)?.first_nonfinite ??
            findingsOf(context, name)?.overfit_from ??
            curves.some(({ spikes }) => spikes.length > 0)),
      ),
    );
  all.sort((a, b) => isAlarming(b) - isAlarming(a) || byName(a[0], b[0]));
  return (
    <ul class="findings">
      <GroupRows context={context} limit={groupLimit} />
      {all.slice(0, limit - groupLimit).map(([name, curves]) => (
        <li key={name} {...highlighting(name)}>
          <span class="finding-name">
            <Swatch color={experimentColor(name)} />
            <Name name={name} />
          </span>
          <span class="remarks">{remarks(context, name, curves)}</span>
        </li>
      ))}
      {folds && (
        <li class="findings-more">
          <Button look="link" onClick={() => setExpanded(!expanded)}>
            {expanded ? "Show fewer" : `Show ${count - FIRST_ROWS} more`}
          </Button>
        </li>
      )}
    </ul>
  );
}
