import { useMemo, useState } from "preact/hooks";
import type { Curve, Experiment, Split } from "../api/types";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import { type ChartModel, type Line, mergeMarks, type Range } from "../chart/model";
import { unique } from "../collections";
import { axisLabel } from "../epochs/axes";
import { hasEpochs, plot, readRow } from "../epochs/plotted";
import { readCurves } from "../state/data";
import { Button, Select } from "../ui/controls";
import { Card } from "../ui/layout";
import { Name } from "../ui/Name";
import { highlighting, LineSample } from "../ui/Swatch";
import { Note, Pending } from "../ui/states";
import { INK, seriesColor } from "../ui/theme";
import { phaseSpans } from "./phases";

const PREFIX = "loss/";
const MOST_COMPONENTS = 30;

const componentsOf = ({ metrics }: Experiment) => metrics.filter((metric) => metric.startsWith(PREFIX));

export const hasComponents = (experiment: Experiment) => componentsOf(experiment).length > 1;

export const hasLoss = (experiment: Experiment) => experiment.metrics.includes("loss") || hasComponents(experiment);

function chartOf(experiment: Experiment, curves: [metric: string, Curve][], xRange: Range | null): ChartModel {
  const axis = curves.every(([, curve]) => hasEpochs(curve)) ? "epoch" : "step";
  const components = componentsOf(experiment);
  const lines = curves.map(([metric, curve]): Line => {
    const { x, rows, pick } = plot(curve, axis);
    const isTotal = metric === "loss";
    const label = isTotal ? (components.length ? "total" : "loss") : metric.slice(PREFIX.length);
    return {
      ...{ label, x, y: pick(curve.value), owner: metric, dash: isTotal && components.length ? "dashed" : "solid" },
      color: isTotal ? INK.text : seriesColor(components.indexOf(metric)),
      read: (index) => readRow(curve, rows[index] as number, axis),
    };
  });
  const spans = curves[0] ? phaseSpans(experiment.phases, curves[0][1], axis) : [];
  return {
    ...mergeMarks([{ lines, spans }]),
    ...{ title: `Loss of ${experiment.name}`, xLabel: axisLabel(axis), xScale: "whole" },
    ...{ logY: true, ignoreOutliers: false, xRange },
  };
}

/** A run's loss and each of its terms, on one log scale. */
export function ComponentsCard({ experiment }: { experiment: Experiment }) {
  const [chosen, setSplit] = useState<Split>("train");
  const [zoom, setZoom] = useState<Range | null>(null);
  const components = componentsOf(experiment);
  const metrics = [...components.slice(0, MOST_COMPONENTS), ...experiment.metrics.filter((name) => name === "loss")];
  const answers = metrics.map((metric) => readCurves({ metric, runs: [experiment.name], axis: "epoch" }));
  const all = answers.flatMap(({ data }, index) =>
    (data?.[0]?.curves ?? []).map((curve): [string, Curve] => [metrics[index] as string, curve]),
  );
  const splits = unique(all.map(([, curve]) => curve.split));
  const split = splits.includes(chosen) ? chosen : splits[0];
  const curves = all.filter(([, curve]) => curve.split === split);
  const model = useMemo(
    () => chartOf(experiment, curves, zoom),
    [experiment, split, zoom, answers.length, ...answers.map(({ data }) => data)],
  );
  const table = () => ({
    header: ["component", model.xLabel.toLowerCase(), "value"],
    rows: model.lines.flatMap(({ label, x, y }) => x.map((at, index) => [label, at, y[index]])),
  });
  const waiting = answers.find(({ data }) => !data);
  return (
    <Card
      title={components.length ? "Loss components" : "Loss"}
      subtitle="log scale"
      class="full-row"
      download={{ title: model.title, svg: () => chartSvg(model), table }}
      actions={
        <>
          {zoom && <Button onClick={() => setZoom(null)}>Reset zoom</Button>}
          {split && splits.length > 1 && (
            <Select
              bare
              label="Split"
              value={split}
              onChange={(value) => setSplit(value as Split)}
              options={splits.map((one) => [one, one] as const)}
            />
          )}
        </>
      }
    >
      {waiting ? <Pending error={waiting.error} height={280} /> : <Chart model={model} height={280} onZoom={setZoom} />}
      <ul class="key card-text">
        {model.lines.map(({ label, color, dash, owner = "" }) => (
          <li key={owner} {...highlighting(owner)}>
            <LineSample color={color} dash={dash} /> <Name name={label} />
          </li>
        ))}
        {components.length > MOST_COMPONENTS && <li>{components.length - MOST_COMPONENTS} more are not drawn.</li>}
      </ul>
      {model.lines.some(({ y }) => y.some((value) => value !== null && value <= 0)) && (
        <Note>A log scale has no place for zero or less, so those points are left out.</Note>
      )}
    </Card>
  );
}
