import { useMemo } from "preact/hooks";
import { showEnsemble } from "../architecture/state";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import { type ChartModel, type Line, type Marker, mergeMarks } from "../chart/model";
import type { Table } from "../export/csv";
import { experimentColor } from "../state/selection";
import { formatCount, formatList, formatNumber, formatParams, plural } from "../text/format";
import { shortName } from "../text/names";
import { Button, bind } from "../ui/controls";
import { Card } from "../ui/layout";
import { INK } from "../ui/theme";
import { paretoFront, type SizedPoint, sizedPoints } from "./pareto";
import type { Ranking } from "./ranking";
import * as state from "./state";

const labelOf = ({ experiment, stage }: SizedPoint) =>
  stage ? `${experiment}, iteration ${stage.iteration}` : experiment;

const readoutOf = (point: SizedPoint) => ({
  place: `${formatParams(point.params, point.atLeast)} parameters`,
  value: formatNumber(point.value),
  note: point.stage ? `iteration ${point.stage.iteration}, at step ${formatCount(point.stage.step)}` : undefined,
});

function dotsOf(points: SizedPoint[]): Line {
  const at = (index: number) => points[index] as SizedPoint;
  return {
    label: at(0).experiment,
    owner: at(0).experiment,
    color: experimentColor(at(0).experiment),
    scatter: true,
    x: points.map(({ params }) => params),
    y: points.map(({ value }) => value),
    read: (index) => readoutOf(at(index)),
    open: (index) => showEnsemble(at(index).run, at(index).stage?.iteration ?? null),
  };
}

/** A staircase: between two points of the front, the smaller one is still the best to be had. */
const frontLine = (front: SizedPoint[]): Line => ({
  label: "Pareto front",
  color: INK.muted,
  dash: "dashed",
  x: front.flatMap(({ params }) => [params, params]).slice(1),
  y: front.flatMap(({ value }) => [value, value]).slice(0, -1),
});

const frontMarker = (point: SizedPoint): Marker => ({
  shape: "best",
  x: point.params,
  y: point.value,
  color: experimentColor(point.experiment),
  owner: point.experiment,
  label: labelOf(point),
  caption: labelOf({ ...point, experiment: shortName(point.experiment) }),
  readout: readoutOf(point),
});

const sizeTable = (points: SizedPoint[], front: SizedPoint[]): Table => ({
  header: ["experiment", "iteration", "params", "params_at_least", "value", "on_front"],
  rows: points.map((point) => [
    point.experiment,
    point.stage?.iteration,
    point.params,
    point.atLeast,
    point.value,
    front.includes(point),
  ]),
});

export function SizeCard({ ranking }: { ranking: Ranking }) {
  const zoom = bind(state.sizeZoom);
  const logY = state.logScale.value;
  const title = `Parameters against the best ${ranking.split} ${ranking.metric}`;
  const { points, front, left, marks } = useMemo(() => {
    const perEntry = ranking.entries.map(sizedPoints);
    const points = perEntry.flat();
    const front = paretoFront(points, ranking.goal);
    const lines = [frontLine(front), ...perEntry.filter(({ length }) => length > 0).map(dotsOf)];
    const left = ranking.entries
      .filter((_, index) => !perEntry[index]?.length)
      .map(({ experiment }) => experiment.name);
    return { points, front, left, marks: mergeMarks([{ lines, markers: front.map(frontMarker) }]) };
  }, [ranking]);
  const model = useMemo<ChartModel>(
    () => ({ ...marks, title, xLabel: "Parameters", xScale: "log", logY, ignoreOutliers: false, xRange: zoom.value }),
    [marks, logY, zoom.value],
  );
  if (points.length === 0) {
    return (
      <Card title="Size against quality">
        <p class="card-text muted">
          No run has both a best value and a count of parameters. Keras's TensorBoard callback logs the model, and so
          does PyTorch's <code>add_graph</code>.
        </p>
      </Card>
    );
  }
  return (
    <Card
      title="Size against quality"
      subtitle={`best ${ranking.metric} by parameters`}
      download={{ title, svg: () => chartSvg(model), table: () => sizeTable(points, front) }}
      actions={zoom.value && <Button onClick={() => zoom.onChange(null)}>Reset zoom</Button>}
    >
      <Chart model={model} height={260} onZoom={zoom.onChange} openHint="Click to see the model" />
      <p class="card-text muted fine-print">
        ★ The Pareto front: nothing smaller does better.
        {points.some(({ stage }) => stage) && " A search has a point for each iteration, at its last value."}
        {left.length > 0 &&
          ` ${plural(left.length, "run lacks", "runs lack")} a size or a value: ${formatList(left.map(shortName), 2)}.`}
      </p>
    </Card>
  );
}
