import { useMemo } from "preact/hooks";
import type { MemberHistory, Worth } from "../api/wire/members";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import { type ChartModel, type Line, mergeMarks } from "../chart/model";
import { own, unique } from "../collections";
import { shortenerOf } from "../text/names";
import { Card } from "../ui/layout";
import { Name } from "../ui/Name";
import { highlighting, LineSample } from "../ui/Swatch";
import { INK, memberColor } from "../ui/theme";
import { formatScore, METRIC_NAMES } from "./scores";

type Moment = MemberHistory["moments"][number];

interface Props {
  worth: Worth;
  history: MemberHistory;
  current: number;
  onChoose(index: number): void;
}

const MOST_IN_THE_KEY = 24;

export const momentLabel = ({ epoch, index }: Moment, logged: number) =>
  epoch !== null ? `Epoch ${epoch}` : index === logged - 1 ? "Latest" : `Logging ${index + 1}`;

function chartOf({ worth, history, current, onChoose }: Props): ChartModel {
  const dated = history.moments.filter(({ epoch }) => epoch !== null);
  const moments = dated.length > 0 ? dated : history.moments;
  const x = moments.map(({ epoch, index }) => epoch ?? index + 1);
  const lineOf = (label: string, color: string, y: Line["y"]): Line => ({
    ...{ label, color, x, y, owner: label },
    read: (at) => ({
      place: momentLabel(moments[at] as Moment, history.logged),
      value: formatScore(worth.metric, y[at]),
    }),
    open: (at) => onChoose((moments[at] as Moment).index),
  });
  const names = unique([
    ...worth.members.map(({ name }) => name),
    ...moments.flatMap(({ alone }) => Object.keys(alone)),
  ]);
  const members = names.map((name, index) => ({
    ...lineOf(
      name,
      memberColor(index),
      moments.map(({ alone }) => own(alone, name) ?? null),
    ),
    thin: true,
  }));
  const shown = x[moments.findIndex(({ index }) => index === current)];
  const xLabel = dated.length > 0 ? "Epoch" : "Times logged";
  return {
    ...mergeMarks([
      {
        lines: [
          ...members,
          lineOf(
            "all together",
            INK.text,
            moments.map(({ score }) => score),
          ),
        ],
      },
      {
        rules: shown === undefined || shown === x.at(-1) ? [] : [{ x: shown, label: "shown above", color: INK.muted }],
      },
    ]),
    ...{ title: `${METRIC_NAMES[worth.metric]} of the ensemble and of each member`, xLabel, xScale: "whole" },
    ...{ logY: false, ignoreOutliers: false, xRange: null },
  };
}

export function HistoryCard(props: Props) {
  const { worth, history, current } = props;
  const model = useMemo(() => chartOf(props), [worth, history, current]);
  const { lines } = model;
  const table = () => ({
    header: [model.xLabel.toLowerCase(), ...lines.map(({ label }) => label)],
    rows: (lines[0]?.x ?? []).map((x, at) => [x, ...lines.map(({ y }) => y[at])]),
  });
  const short = shortenerOf(lines.map(({ label }) => label));
  return (
    <Card
      title="Over time"
      subtitle={model.title}
      download={{ title: `Members of ${worth.run} over time`, svg: () => chartSvg(model), table }}
    >
      <Chart model={model} height={240} openHint="Click to see the members then" />
      <ul class="key card-text">
        {lines.slice(lines.length > MOST_IN_THE_KEY ? -1 : 0).map(({ label, color }, index) => (
          <li key={index} {...highlighting(label)}>
            <LineSample color={color} /> <Name name={label} short={short} />
          </li>
        ))}
        {history.moments.length < history.logged && (
          <li>
            {history.moments.length} of the {history.logged} times that predictions were logged
          </li>
        )}
      </ul>
    </Card>
  );
}
