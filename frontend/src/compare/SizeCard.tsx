import { useMemo } from "preact/hooks";
import type { Metric } from "../api/types";
import { showEnsemble } from "../architecture/state";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import { type ChartModel, type Line, type Marker, mergeMarks } from "../chart/model";
import type { Table } from "../export/csv";
import { readStandings } from "../state/data";
import { experimentColor } from "../state/selection";
import { formatCount, formatList, formatNumber, plural } from "../text/format";
import { shortName } from "../text/names";
import { Button, bind, Select } from "../ui/controls";
import { Card } from "../ui/layout";
import { Pending } from "../ui/states";
import { INK } from "../ui/theme";
import { BUILT_IN, type Cost, loggedCost, METRIC, usualCost } from "./costs";
import { listedMetrics } from "./listed";
import { paretoFront, type SizedPoint, sizedPoints } from "./pareto";
import type { Ranking } from "./ranking";
import * as state from "./state";

const labelOf = ({ experiment, stage }: SizedPoint) =>
  stage ? `${experiment}, iteration ${stage.iteration}` : experiment;

const readoutOf = (point: SizedPoint, kind: Cost) => ({
  place: (point.atLeast ? "at least " : "") + kind.format(point.cost),
  value: formatNumber(point.value),
  note: point.stage ? `iteration ${point.stage.iteration}, at step ${formatCount(point.stage.step)}` : undefined,
});

function dotsOf(points: SizedPoint[], kind: Cost): Line {
  const at = (index: number) => points[index] as SizedPoint;
  const { run } = at(0);
  return {
    label: at(0).experiment,
    owner: at(0).experiment,
    color: experimentColor(at(0).experiment),
    scatter: true,
    x: points.map(({ cost }) => cost),
    y: points.map(({ value }) => value),
    read: (index) => readoutOf(at(index), kind),
    open: run === null ? undefined : (index) => showEnsemble(run, at(index).stage?.iteration ?? null),
  };
}

/** A staircase: between two points of the front, the smaller one is still the best to be had. */
const frontLine = (front: SizedPoint[]): Line => ({
  label: "Pareto front",
  color: INK.muted,
  dash: "dashed",
  x: front.flatMap(({ cost }) => [cost, cost]).slice(1),
  y: front.flatMap(({ value }) => [value, value]).slice(0, -1),
});

const frontMarker = (point: SizedPoint, kind: Cost): Marker => ({
  shape: "best",
  x: point.cost,
  y: point.value,
  color: experimentColor(point.experiment),
  owner: point.experiment,
  label: labelOf(point),
  caption: labelOf({ ...point, experiment: shortName(point.experiment) }),
  readout: readoutOf(point, kind),
});

const sizeTable = (points: SizedPoint[], front: SizedPoint[], { key }: Cost): Table => ({
  header: ["experiment", "iteration", key, `${key}_at_least`, "value", "on_front"],
  rows: points.map((point) => [
    point.experiment,
    point.stage?.iteration,
    point.cost,
    point.atLeast,
    point.value,
    front.includes(point),
  ]),
});

const scaleOf = (kind: Cost, points: SizedPoint[]) =>
  kind.key === "seconds"
    ? "seconds"
    : BUILT_IN.includes(kind) && points.every(({ cost }) => cost > 0)
      ? "log"
      : "linear";

export function SizeCard({ ranking, metrics }: { ranking: Ranking; metrics: Metric[] }) {
  const zoom = bind(state.sizeZoom);
  const [logY, chosen] = [state.logScale.value, state.cost.value];
  const logged = metrics.filter(({ name }) => name !== ranking.metric);
  const metric = logged.find(({ name }) => METRIC + name === chosen)?.name;
  const { data: standings, error } = metric ? readStandings({ metric, goal: null, also: [] }) : {};
  const { kind, points, front, left, marks } = useMemo(() => {
    const builtIn = BUILT_IN.find(({ key }) => key === chosen) ?? usualCost(ranking.entries);
    const kind = metric ? loggedCost(metric, standings) : builtIn;
    const perEntry = ranking.entries.map((entry) => sizedPoints(entry, kind));
    const points = perEntry.flat();
    const front = paretoFront(points, ranking.goal);
    const diverged = ranking.entries.map(({ experiment }) => experiment.status === "diverged");
    const dots = perEntry.flatMap((own, index) =>
      own.length > 0 ? { ...dotsOf(own, kind), diverged: diverged[index] } : [],
    );
    // The cheapest run is on the front, even if it diverged.
    const lines = [{ ...frontLine(front), diverged: diverged.includes(true) }, ...dots];
    const left = ranking.entries
      .filter((_, index) => !perEntry[index]?.length)
      .map(({ experiment }) => experiment.name);
    const markers = front.map((point) => frontMarker(point, kind));
    return { kind, points, front, left, marks: mergeMarks([{ lines, markers }]) };
  }, [ranking, chosen, metric, standings]);
  const title = `${kind.title} against the best ${ranking.split} ${ranking.metric}`;
  const model = useMemo<ChartModel>(
    () => ({
      ...{ ...marks, title, xLabel: kind.title, xScale: scaleOf(kind, points) },
      ...{ logY, ignoreOutliers: false, xRange: zoom.value },
    }),
    [marks, logY, zoom.value],
  );
  const offered = BUILT_IN.filter((one) => one === kind || ranking.entries.some(one.of));
  const listed = listedMetrics(logged, metric).map(({ name }) => loggedCost(name, undefined));
  const choice = (
    <Select
      bare
      label="Cost"
      value={kind.key}
      options={[...offered, ...listed].map(({ key, title }) => [key, title])}
      onChange={(key) => {
        state.cost.value = key;
        zoom.onChange(null);
      }}
    />
  );
  if (points.length === 0) {
    return (
      <Card title="Size against quality" actions={choice}>
        {metric && !standings ? (
          <Pending error={error} height={260} />
        ) : (
          <p class="card-text muted">
            No run has both a best value and this cost. For a size, save the model in its run's folder or log its graph.
          </p>
        )}
      </Card>
    );
  }
  return (
    <Card
      title="Size against quality"
      subtitle={`best ${ranking.metric}`}
      download={{ title, svg: () => chartSvg(model), table: () => sizeTable(points, front, kind) }}
      actions={
        <>
          {zoom.value && <Button onClick={() => zoom.onChange(null)}>Reset zoom</Button>}
          {choice}
        </>
      }
    >
      <Chart model={model} height={260} onZoom={zoom.onChange} openHint="Click to see the model" />
      <p class="card-text muted fine-print">
        ★ The Pareto front: nothing cheaper does better.
        {metric && ` The cost is each run's last ${metric}.`}
        {points.some(({ stage }) => stage) &&
          " A search has a point for each iteration of known cost, at its last value."}
        {left.length > 0 &&
          ` ${plural(left.length, "run lacks", "runs lack")} a cost or a value: ${formatList(left.map(shortName), 2)}.`}
      </p>
    </Card>
  );
}
