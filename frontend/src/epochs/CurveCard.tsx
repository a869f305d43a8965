import { batch } from "@preact/signals";
import { useMemo } from "preact/hooks";
import type { Curve, Experiment, Goal, RunCurves } from "../api/types";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import { type ChartModel, mergeMarks, type Range } from "../chart/model";
import { groupBy, toggled, unique } from "../collections";
import { isLive } from "../state/data";
import { formatList } from "../text/format";
import { Button, bind, IconButton } from "../ui/controls";
import { Card } from "../ui/layout";
import { Note } from "../ui/states";
import { WithCode } from "../ui/WithCode";
import { axisName, counterOf, placeName, xAxisOf } from "./axes";
import { curveTable } from "./curveTable";
import { Evidence } from "./Evidence";
import { FindingsList } from "./FindingsList";
import { type Framing, hasDiverged, needsLogScale } from "./framing";
import { inspectRange } from "./inspect";
import { type ChartContext, OVERLAYS } from "./overlays";
import { isThinned, plot } from "./plotted";
import * as state from "./state";

interface Props {
  metric: string;
  axis: state.Axis;
  curves: Curve[];
  framing: Framing;
  experiments: Map<string, Experiment>;
  goal: Goal | null;
  runs: Map<string, RunCurves>;
  /** Runs that have a final result and no curve. */
  onlyFinals: string[];
}

const namesOf = (curves: Curve[]) => unique(curves.map((curve) => curve.experiment));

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

export function CurveCard({ metric, axis, curves, framing, experiments, goal, runs, onlyFinals }: Props) {
  const [smoothing, showBands, ignoreOutliers] = [
    state.smoothing.value,
    state.showBands.value,
    state.ignoreOutliers.value,
  ];
  const differWidely = useMemo(
    () => needsLogScale(curves.filter((curve) => !ignoreOutliers || !hasDiverged(curve, experiments, goal))),
    [curves, ignoreOutliers, experiments, goal],
  );
  const logY = state.logScaled.value.includes(metric) || (differWidely && !state.linear.value.includes(metric));

  const { range: xRange, isZoomed, longer } = framing;
  const logX = state.logX.value;
  const subtitle = `by ${axisName(axis)}${logX ? " (log)" : ""}${logY ? ", log scale" : ""}${smoothing > 0 ? `, smoothing ${smoothing}` : ""}`;
  const title = `${metric} ${subtitle}`;

  const context = useMemo<ChartContext>(
    () => ({
      metric,
      axis,
      smoothing,
      showBands,
      experiments,
      goal,
      runs,
      plotted: curves.map((curve) => plot(curve, axis)),
    }),
    [metric, axis, smoothing, showBands, experiments, goal, runs, curves],
  );
  const model = useMemo<ChartModel>(
    () => ({
      ...mergeMarks(OVERLAYS.map((overlay) => overlay(context))),
      ...{ title, ...xAxisOf(axis, logX), logY, ignoreOutliers, xRange },
    }),
    [context, logX, logY, ignoreOutliers, xRange],
  );

  const onZoom = (range: Range | null) => {
    state.setZoom(metric, axis, range);
    if (range) inspectRange(metric, curves, axis, range);
  };
  const caveats = [...groupBy(curves, (curve) => curve.caveat)].filter(([caveat]) => caveat !== null);
  const placeless = namesOf(
    context.plotted.filter(({ x, curve }) => x.length < curve.value.length).map(({ curve }) => curve),
  );
  const dropsValues = logY && curves.some((curve) => curve.value.some((value) => value !== null && value <= 0));
  return (
    <Card
      title={metric}
      subtitle={subtitle}
      class="curve-card"
      download={{
        title: `${metric} by ${counterOf(axis) ?? axis}`,
        svg: () => chartSvg(model),
        table: () => curveTable(context, isZoomed ? xRange : null),
      }}
      actions={
        <>
          {isZoomed && <Button onClick={() => onZoom(null)}>Reset zoom</Button>}
          <Toggles metric={metric} logY={logY} />
        </>
      }
    >
      <Chart model={model} syncKey={axis} onZoom={onZoom} openHint="Click to see the batches" />
      {longer.length > 0 && !isZoomed && !logX && <LongerRuns metric={metric} axis={axis} longer={longer} />}
      <FindingsList context={context} names={onlyFinals} />
      {dropsValues && <Note>A log scale has no place for zero or less, so those points are left out.</Note>}
      {logX && context.plotted.some(({ x }) => x.some((position) => position <= 0)) && (
        <p class="card-text muted fine-print">A log axis leaves out the points up to {placeName(axis, 0)}.</p>
      )}
      {placeless.length > 0 && (
        <Note>
          The logs of {formatList(placeless)} give no {counterOf(axis) && "rising "}
          {axisName(axis)} for some points. The step axis shows them.
        </Note>
      )}
      {caveats.map(([caveat, own]) => (
        <Note key={caveat}>
          <b>{formatList(namesOf(own), 2)}.</b> <WithCode text={caveat ?? ""} />
        </Note>
      ))}
      {curves.some(isThinned) && (
        <p class="card-text muted fine-print">
          Thinned by min and max;{" "}
          {isLive() ? "zoom in for every point" : "TensorBoard has every point, and can smooth them"}.
        </p>
      )}
      <Evidence metric={metric} curves={curves} />
    </Card>
  );
}
