import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Experiment, Goal } from "../api/types";
import { useOnScreen } from "../ui/hooks";
import { Card } from "../ui/layout";
import { Failure, Pending } from "../ui/states";
import { GLYPHS } from "./addedMetrics";
import type { Axis } from "./axes";
import { BatchesPanel } from "./BatchesPanel";
import { CurveCard } from "./CurveCard";
import { FindingsList } from "./FindingsList";
import { inspectFirstNonfinite, inspectLargestSpike } from "./inspect";
import * as state from "./state";
import { type MetricCurves, useCurves } from "./useCurves";

interface Props {
  metric: string;
  goal: Goal | null;
  axis: Axis;
  /** The selected ones, by name. */
  experiments: Map<string, Experiment>;
}

function Loaded({ data, metric, goal, axis, experiments }: Props & { data: MetricCurves }) {
  const runs = useMemo(() => new Map(data.runs.map((run) => [run.experiment, run])), [data.runs]);
  const onlyFinals = data.runs.filter(({ curves }) => curves.length === 0).map(({ experiment }) => experiment);
  const shared = { metric, goal, experiments, runs };
  const cards = data.charts.map((chart, index) => (
    <CurveCard key={index} {...shared} {...chart} onlyFinals={index ? [] : onlyFinals} />
  ));
  if (cards.length > 0) return <>{cards}</>;
  return (
    <Card title={metric} subtitle={onlyFinals.length > 0 && "logged after training"}>
      {onlyFinals.length > 0 ? (
        <FindingsList
          context={{ ...shared, axis, smoothing: 0, showBands: false, ignoreOutliers: false, plotted: [], groups: [] }}
          names={onlyFinals}
        />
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
  const sought = state.sought.value?.metric === metric ? state.sought.value : null;
  const wanted = onScreen || inspected !== null || sought !== null;
  const isLogged = (name: string) => [...experiments.values()].some(({ metrics }) => metrics.includes(name));
  const added = state.addedTo(metric).filter(isLogged).slice(0, GLYPHS.length);
  const { data, error } = useCurves([metric, ...added], experiments, axis, wanted);
  useEffect(() => {
    const [run] = data?.runs ?? [];
    if (!sought || !run || !data?.isCurrent) return;
    state.sought.value = null;
    holder.current?.scrollIntoView({ block: "nearest" });
    if (sought.batch === "spike") inspectLargestSpike(metric, run.curves);
    if (sought.batch === "nonfinite") inspectFirstNonfinite(metric, run);
  }, [sought, data]);
  const wide = state.widened.value.includes(metric);
  const size = wide ? "full-row" : data && data.charts.length > 1 ? "full-row paired" : "";
  return (
    <>
      <div ref={holder} class={`metric ${size}`} data-metric={metric}>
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
      {data && inspected && <BatchesPanel inspection={inspected} curves={data.runs.flatMap(({ curves }) => curves)} />}
    </>
  );
}
