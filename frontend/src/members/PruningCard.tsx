import { useMemo } from "preact/hooks";
import type { Pruning, Worth } from "../api/wire/members";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import { type ChartModel, type Line, type Marker, mergeMarks } from "../chart/model";
import type { Table } from "../export/csv";
import { formatCount, formatList, formatParams, plural } from "../text/format";
import { Button } from "../ui/controls";
import { Card } from "../ui/layout";
import { LineSample } from "../ui/Swatch";
import { INK } from "../ui/theme";
import { formatScore, METRIC_NAMES } from "./scores";

const pruningTable = ({ steps }: Pruning): Table => ({
  header: ["members", "added", "held_out", "chosen_on", "params"],
  rows: steps.map((step, index) => [index + 1, step.added, step.score, step.chosen_on, step.params]),
});

type Tick = (names: string[]) => void;

function chartOf({ metric }: Worth, pruning: Pruning, tick: Tick): ChartModel {
  const { steps, keep } = pruning;
  const lineOf = (label: string, color: string, y: Line["y"]) => ({
    label,
    color,
    y,
    x: steps.map((_, index) => index + 1),
    read: (index: number) => ({
      place: plural(index + 1, "member"),
      value: formatScore(metric, y[index]),
      note: `adds ${steps[index]?.added}${steps[index]?.params ? ` · ${formatParams(steps[index]?.params)} parameters` : ""}`,
    }),
    open: (index: number) => tick(steps.slice(0, index + 1).map(({ added }) => added)),
  });
  const heldOut = lineOf(
    "held-out half",
    INK.accent,
    steps.map(({ score }) => score),
  );
  const choosing = lineOf(
    "choosing half",
    INK.muted,
    steps.map((step) => step.chosen_on),
  );
  const y = keep === null ? null : (steps[keep - 1]?.score ?? null);
  const markers: Marker[] =
    keep === null || y === null
      ? []
      : [{ shape: "best", x: keep, y, color: INK.accent, label: "enough", readout: heldOut.read(keep - 1) }];
  return {
    ...mergeMarks([{ lines: [{ ...choosing, dash: "dashed" }, heldOut], markers }]),
    ...{ title: `${METRIC_NAMES[metric]} by members kept`, xLabel: "Members kept", xScale: "whole" },
    ...{ logY: false, ignoreOutliers: false, xRange: null },
  };
}

export function PruningCard({ worth, pruning, tick }: { worth: Worth; pruning: Pruning; tick: Tick }) {
  const model = useMemo(() => chartOf(worth, pruning, tick), [worth, pruning, tick]);
  const { keep, steps, summary } = pruning;
  const kept = steps.slice(0, keep ?? 0).map(({ added }) => added);
  return (
    <Card
      title="Pruning"
      subtitle={`the blend's ${METRIC_NAMES[worth.metric]} by members kept`}
      download={{ title: `Pruning ${worth.run}`, svg: () => chartSvg(model), table: () => pruningTable(pruning) }}
    >
      {summary && (
        <p class="card-text">
          <strong>{summary}.</strong>{" "}
          {kept.length < steps.length && (
            <Button look="link" onClick={() => tick(kept)}>
              Tick {formatList(kept)}
            </Button>
          )}
        </p>
      )}
      <Chart model={model} height={220} openHint="Click to tick these members" />
      <ul class="key card-text">
        <li>
          <LineSample color={INK.accent} /> scored on {formatCount(pruning.held_out_examples)} held-out examples
        </li>
        <li>
          <LineSample color={INK.muted} dash="dashed" /> on the other half, which chose and fitted them
        </li>
      </ul>
    </Card>
  );
}
