import { useMemo, useRef } from "preact/hooks";
import type { Axis, Curve, Experiment, Goal, RunCurves } from "../api/types";
import { useOnScreen } from "../ui/hooks";
import { Card } from "../ui/layout";
import { Failure, Pending } from "../ui/states";
import { BatchesPanel } from "./BatchesPanel";
import { CurveCard } from "./CurveCard";
import { FindingsList } from "./FindingsList";
import { hasEpochs } from "./plotted";
import * as state from "./state";
import { useCurves } from "./useCurves";

interface Props {
  metric: string;
  goal: Goal | null;
  axis: Axis;
  /** The selected ones, by name. */
  experiments: Map<string, Experiment>;
}

function Loaded({ data, metric, goal, axis, experiments }: Props & { data: RunCurves[] }) {
  const runs = useMemo(() => new Map(data.map((run) => [run.experiment, run])), [data]);
  // Curves without epochs cannot share an epoch axis; they get a chart of their own, by step.
  const charts = useMemo((): [Axis, Curve[]][] => {
    const shown = data.flatMap(({ curves }) => curves);
    if (axis !== "epoch") return [[axis, shown]];
    return [
      ["epoch", shown.filter(hasEpochs)],
      ["step", shown.filter((curve) => !hasEpochs(curve))],
    ];
  }, [data, axis]);
  const onlyFinals = data.filter(({ curves }) => curves.length === 0).map(({ experiment }) => experiment);
  const shared = { metric, goal, experiments, runs };
  const cards = charts
    .filter(([, curves]) => curves.length > 0)
    .map(([on, curves], index) => (
      <CurveCard key={index} {...shared} axis={on} curves={curves} onlyFinals={index ? [] : onlyFinals} />
    ));
  if (cards.length > 0) return <>{cards}</>;
  return (
    <Card title={metric} subtitle={onlyFinals.length > 0 && "logged after training"}>
      {onlyFinals.length > 0 ? (
        <FindingsList context={{ ...shared, axis, smoothing: 0, showBands: false, plotted: [] }} names={onlyFinals} />
      ) : (
        <p class="muted card-text">The selected runs have no points of it.</p>
      )}
    </Card>
  );
}

/** A metric's cards and its open batches. Off screen, it asks for nothing and draws nothing. */
export function MetricCards(props: Props) {
  const { metric, axis, experiments } = props;
  const holder = useRef<HTMLDivElement>(null);
  const inspection = state.inspection.value;
  const inspected = inspection?.metric === metric && experiments.has(inspection.experiment) ? inspection : null;
  const { onScreen, height } = useOnScreen(holder);
  const wanted = onScreen || inspected !== null;
  const runs = useMemo(
    () =>
      (wanted ? [...experiments.values()] : [])
        .filter(({ metrics }) => metrics.includes(metric))
        .map(({ name }) => name),
    [experiments, metric, wanted],
  );
  const { data, error } = useCurves(metric, runs, axis, wanted);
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
      {data && inspected && <BatchesPanel inspection={inspected} curves={data.flatMap(({ curves }) => curves)} />}
    </>
  );
}
