import { useMemo, useRef } from "preact/hooks";
import type { Curve, Curves, Experiment, Findings, Goal } from "../api/types";
import { own } from "../collections";
import { readCurves } from "../state/data";
import { useOnScreen } from "../ui/hooks";
import { Card } from "../ui/layout";
import { Failure, Pending } from "../ui/states";
import { BatchesPanel } from "./BatchesPanel";
import { CurveCard } from "./CurveCard";
import { hasEpochs } from "./plotted";
import * as state from "./state";

interface Props {
  metric: string;
  goal: Goal | null;
  /** The selected ones, by name. */
  experiments: Map<string, Experiment>;
}

/** Where neither direction is better, there is no best epoch and no overfitting. */
function findingsFor(data: Curves, goal: Goal | null, names: string[]): Map<string, Findings> {
  return new Map(
    names.flatMap((name) => {
      const found = own(data.findings, name)?.[goal ?? "min"];
      return found ? [[name, goal ? found : { ...found, best: null, overfit_from: null }]] : [];
    }),
  );
}

function Loaded({ data, metric, goal, experiments }: Props & { data: Curves }) {
  const [axis, rank, replaced] = [state.axis.value, state.showRanks.value, state.showReplaced.value];
  const findings = useMemo(() => findingsFor(data, goal, [...experiments.keys()]), [data, goal, experiments]);
  // Curves without epochs cannot share an epoch axis; they get a chart of their own, by step.
  const charts = useMemo((): [state.Axis, Curve[]][] => {
    const shown = data.curves.filter(
      (curve) => experiments.has(curve.experiment) && { main: true, rank, replaced }[curve.role],
    );
    if (axis !== "epoch") return [[axis, shown]];
    return [
      ["epoch", shown.filter(hasEpochs)],
      ["step", shown.filter((curve) => !hasEpochs(curve))],
    ];
  }, [data, experiments, axis, rank, replaced]);
  const cards = charts.flatMap(([on, curves], index) =>
    curves.length ? (
      <CurveCard key={index} metric={metric} axis={on} curves={curves} experiments={experiments} findings={findings} />
    ) : (
      []
    ),
  );
  if (cards.length > 0) return <>{cards}</>;
  return (
    <Card title={metric}>
      <p class="muted card-text">The selected runs have no points of it.</p>
    </Card>
  );
}

/** A metric's cards and its open batches. Off screen, it asks for nothing and draws nothing. */
export function MetricCards(props: Props) {
  const { metric, experiments } = props;
  const holder = useRef<HTMLDivElement>(null);
  const inspection = state.inspection.value;
  const inspected = inspection?.metric === metric && experiments.has(inspection.experiment) ? inspection : null;
  const { onScreen, height } = useOnScreen(holder);
  const { data, error } = onScreen || inspected ? readCurves(metric) : { data: undefined, error: undefined };
  const wide = state.widened.value.includes(metric);
  return (
    <>
      <div ref={holder} class={wide ? "metric full-row" : "metric"} data-metric={metric}>
        {data ? (
          <>
            <Failure error={error} />
            <Loaded {...props} data={data} />
          </>
        ) : (
          <div class="placeholder" style={{ height: `${height ?? 400}px` }}>
            <Card title={metric}>{onScreen && <Pending error={error} height={260} />}</Card>
          </div>
        )}
      </div>
      {data && inspected && (
        <BatchesPanel
          inspection={inspected}
          curves={data.curves.filter((curve) => experiments.has(curve.experiment))}
        />
      )}
    </>
  );
}
