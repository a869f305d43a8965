import { batch } from "@preact/signals";
import { useMemo, useState } from "preact/hooks";
import type { Curve, Experiment, Goal, RunCurves } from "../api/types";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import type { ChartModel, Range } from "../chart/model";
import { toggled, unique } from "../collections";
import { readOverview } from "../state/data";
import { formatList } from "../text/format";
import { Button, bind, IconButton } from "../ui/controls";
import { Card } from "../ui/layout";
import { marksOf } from "./addedMetrics";
import { axisName, counterOf, placeName, xAxisOf } from "./axes";
import { ChartNotes } from "./ChartNotes";
import { curveTable } from "./curveTable";
import { Evidence } from "./Evidence";
import { FindingsList } from "./FindingsList";
import { type Framing, hasDiverged, needsLogScale } from "./framing";
import { inspectRange } from "./inspect";
import { MetricChoice } from "./MetricChoice";
import type { ChartContext } from "./overlays";
import { plot } from "./plotted";
import { groupsIn } from "./repeats";
import * as state from "./state";
import type { Part } from "./useCurves";

interface Props {
  metric: string;
  axis: state.Axis;
  /** The chart's own metric, and then the added ones. */
  parts: Part[];
  framing: Framing;
  experiments: Map<string, Experiment>;
  goal: Goal | null;
  runs: Map<string, RunCurves>;
  /** Runs that have a final result and no curve. */
  onlyFinals: string[];
}

function LongerRuns({ metric, axis, longer }: Pick<Props, "metric" | "axis"> & Pick<Framing, "longer">) {
  const [whole, chart] = [bind(state.shownWhole), state.chartName(metric, axis)];
  const end = Math.max(...longer.map(([, own]) => own));
  const place = placeName(axis, axis === "epoch" ? Math.floor(end) : end);
  return (
    <p class="card-text muted fine-print">
      {formatList(
        longer.map(([name]) => name),
        2,
      )}{" "}
      {longer.length > 1 ? "go" : "goes"} on to {place}.{" "}
      <Button look="link" onClick={() => whole.onChange(toggled(whole.value, chart))}>
        {whole.value.includes(chart) ? "Fit the other runs" : "Show to the end"}
      </Button>
    </p>
  );
}

function Toggles({ metric, logY }: { metric: string; logY: boolean }) {
  const switchScale = () =>
    batch(() => {
      const [now, other] = logY ? [state.linear, state.logScaled] : [state.logScaled, state.linear];
      now.value = unique([...now.value, metric]);
      other.value = other.value.filter((name) => name !== metric);
    });
  const toggle = (list: typeof state.pinned) => ({
    pressed: list.value.includes(metric),
    onClick() {
      list.value = toggled(list.value, metric);
    },
  });
  return (
    <>
      <Button label="Log scale" pressed={logY} onClick={switchScale}>
        log
      </Button>
      <IconButton icon="pin" label="Pin to the top" {...toggle(state.pinned)} />
      <IconButton icon="widen" label="Full width" {...toggle(state.widened)} />
    </>
  );
}

/** One for each metric on the chart. */
function useContexts({ axis, parts, experiments, goal, runs }: Props): ChartContext[] {
  const [smoothing, showBands, selected] = [state.smoothing.value, state.showBands.value, [...experiments.values()]];
  const [drawing, opened] = [state.drawingOf(selected), state.openedGroups.value];
  const ignoreOutliers = state.ignoreOutliers.value;
  const known = readOverview().data?.metrics;
  return useMemo(
    () =>
      parts.map(({ metric, curves }, index) => {
        const groups = drawing === "each" ? [] : groupsIn(curves, state.averagedAmong(selected), axis, drawing);
        const averaged = new Set(groups.flatMap((group) => group.curves));
        const plotted = curves.filter((curve) => !averaged.has(curve)).map((curve) => plot(curve, axis));
        const ownGoal = index ? (known?.find(({ name }) => name === metric)?.goal ?? null) : goal;
        return {
          metric,
          axis,
          smoothing,
          showBands,
          ignoreOutliers,
          experiments,
          goal: ownGoal,
          runs,
          plotted,
          groups,
        };
      }),
    [parts, axis, smoothing, showBands, ignoreOutliers, experiments, goal, runs, drawing, opened],
  );
}

export function CurveCard(props: Props) {
  const { metric, axis, parts, framing, experiments, goal, onlyFinals } = props;
  const [{ curves }, contexts] = [parts[0] as Part, useContexts(props)];
  const context = contexts[0] as ChartContext;
  const { smoothing, ignoreOutliers } = context;
  const [choosing, setChoosing] = useState(false);
  const differWidely = useMemo(() => {
    const counts = (curve: Curve) => !ignoreOutliers || !hasDiverged(curve, experiments, goal);
    return needsLogScale(parts.map((part) => part.curves.filter(counts)));
  }, [parts, ignoreOutliers, experiments, goal]);
  const logY = state.logScaled.value.includes(metric) || (differWidely && !state.linear.value.includes(metric));

  const { range: xRange, isZoomed, longer } = framing;
  const logX = state.logX.value;
  const subtitle = `by ${axisName(axis)}${logX ? " (log)" : ""}${logY ? ", log scale" : ""}${smoothing > 0 ? `, smoothing ${smoothing}` : ""}`;
  const title = `${parts.map((part) => part.metric).join(", ")} ${subtitle}`;

  const model = useMemo<ChartModel>(
    () => ({
      ...marksOf(contexts),
      ...{ title, ...xAxisOf(axis, logX), logY, ignoreOutliers, xRange },
    }),
    [contexts, logX, logY, ignoreOutliers, xRange],
  );

  const onZoom = (range: Range | null) => {
    state.setZoom(metric, axis, range);
    if (range) inspectRange(metric, curves, axis, range);
  };
  return (
    <Card
      title={metric}
      subtitle={subtitle}
      class="curve-card"
      download={{
        title: `${metric} by ${counterOf(axis) ?? axis}`,
        svg: () => chartSvg(model),
        table: () => curveTable(contexts, isZoomed ? xRange : null),
      }}
      actions={
        <>
          {isZoomed && <Button onClick={() => onZoom(null)}>Reset zoom</Button>}
          {parts.length === 1 && (
            <IconButton
              icon="add"
              label="Add a metric to this chart"
              pressed={choosing}
              onClick={() => setChoosing(!choosing)}
            />
          )}
          <Toggles metric={metric} logY={logY} />
        </>
      }
    >
      {(choosing || parts.length > 1) && <MetricChoice contexts={contexts} />}
      <Chart model={model} syncKey={axis} onZoom={onZoom} openHint="Click to see the batches" />
      {longer.length > 0 && !isZoomed && !logX && <LongerRuns metric={metric} axis={axis} longer={longer} />}
      <FindingsList context={context} names={onlyFinals} />
      <ChartNotes contexts={contexts} logX={logX} logY={logY} />
      {curves.length > 0 && <Evidence metric={metric} curves={curves} />}
    </Card>
  );
}
