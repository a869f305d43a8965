import { useMemo } from "preact/hooks";
import type { Reliability, Worth } from "../api/wire/members";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import { type ChartModel, type Line, mergeMarks } from "../chart/model";
import { plural } from "../text/format";
import { shortenerOf } from "../text/names";
import { Card } from "../ui/layout";
import { Name } from "../ui/Name";
import { highlighting, LineSample } from "../ui/Swatch";
import { INK, memberColor } from "../ui/theme";

const MOST_MEMBERS_DRAWN = 10;
/** A bin with fewer examples jumps between 0 and 1, and would hide the trend. */
const FEWEST_IN_A_BIN = 10;

type Curve = { label: string; color: string; bins: Reliability | null; thin?: boolean; dash?: Line["dash"] };

const percent = (share: number | undefined) => `${(100 * (share ?? 0)).toFixed(1)}%`;

function curvesOf({ members, blend, reliability }: Worth): Curve[] {
  const weight = (index: number) => blend?.weights[index] ?? 0;
  const heaviest = [...members.keys()].sort((a, b) => weight(b) - weight(a)).slice(0, MOST_MEMBERS_DRAWN);
  return [
    ...members
      .map(({ name, reliability: bins }, index) => ({ label: name, color: memberColor(index), bins, thin: true }))
      .filter((_, index) => heaviest.includes(index)),
    { label: "all together", color: INK.text, bins: reliability },
    { label: "fitted blend", color: INK.accent, dash: "dashed" as const, bins: blend?.reliability ?? null },
  ].filter(({ bins }) => bins);
}

function lineOf({ bins, ...look }: Curve, fewest: number): Line {
  const { confidence, accuracy, examples } = bins as Reliability;
  const kept = [...examples.keys()].filter((bin) => (examples[bin] as number) >= fewest);
  const [x, y, counts] = [confidence, accuracy, examples].map((all) => kept.map((bin) => all[bin] as number));
  return {
    ...{ ...look, owner: look.label, x: x as number[], y: y as number[] },
    read: (at) => ({
      place: `${percent(x?.[at])} sure`,
      value: `${percent(y?.[at])} right`,
      note: plural(counts?.[at] ?? 0, "example"),
    }),
  };
}

function chartOf(worth: Worth, fewest: number): ChartModel {
  const lines = curvesOf(worth).map((curve) => lineOf(curve, fewest));
  const ends = [Math.floor(10 * Math.min(0.9, ...lines.flatMap(({ x }) => x))) / 10, 1];
  const ideal: Line = { label: "calibrated", color: INK.muted, dash: "dotted", thin: true, x: ends, y: ends };
  return {
    ...mergeMarks([{ lines: [ideal, ...lines] }]),
    ...{ title: "Share of answers that are right, by confidence", xLabel: "Confidence", xScale: "linear" },
    ...{ logY: false, ignoreOutliers: false, xRange: null },
  };
}

export function CalibrationCard({ worth }: { worth: Worth }) {
  const fewest = Math.min(FEWEST_IN_A_BIN, Math.ceil(worth.examples / 40));
  const model = useMemo(() => chartOf(worth, fewest), [worth]);
  const table = () => ({
    header: ["prediction", "confidence", "accuracy", "examples"],
    rows: curvesOf(worth).flatMap(
      ({ label, bins }) => bins?.examples.map((n, bin) => [label, bins.confidence[bin], bins.accuracy[bin], n]) ?? [],
    ),
  });
  const short = shortenerOf(model.lines.map(({ label }) => label));
  return (
    <Card
      title="Calibration"
      subtitle="how often the likeliest class is right"
      download={{ title: `Calibration of ${worth.run}`, svg: () => chartSvg(model), table }}
    >
      <Chart model={model} height={240} />
      <ul class="key card-text">
        {model.lines.map(({ label, color, dash }, index) => (
          <li key={index} {...highlighting(label)}>
            <LineSample color={color} dash={dash} /> <Name name={label} short={short} />
          </li>
        ))}
      </ul>
      <p class="card-text muted fine-print">
        Below the diagonal is too sure, and above it too modest.
        {fewest > 1 && ` Bins of fewer than ${fewest} examples are not drawn.`}
        {worth.members.length > MOST_MEMBERS_DRAWN &&
          ` Of the members, the ${MOST_MEMBERS_DRAWN} with the largest fitted weights are drawn.`}
      </p>
    </Card>
  );
}
