import { useMemo, useRef, useState } from "preact/hooks";
import { groupBy, own } from "../../collections";
import type { Table } from "../../export/csv";
import { highlighted } from "../../state/selection";
import { formatNumber } from "../../text/format";
import { useWidth } from "../../ui/hooks";
import { Card, Scroller } from "../../ui/layout";
import { lastPartOf, settingText, type Value } from "../hparams";
import type { Entry } from "../ranking";
import * as state from "../state";
import { satisfies } from "../where";
import { type Axis, axisOf, clipped, conditionsFor, scoreAxis, tickText, valuesBetween } from "./axis";

const [TOP, LENGTH, LEFT, RIGHT, NARROWEST] = [26, 210, 72, 64, 100];
const SHADES = 5;
/** A drag that is shorter than this share of the axis is a click. */
const CLICK = 0.02;

type Span = [from: number, to: number];
const yOf = (place: number) => TOP + LENGTH * (1 - place);

interface BrushProps {
  axis: Axis;
  x: number;
  title: string;
  letters: number;
  /** The values that the filters let through, if there is one on this axis. */
  chosen: Value[] | null;
  text(value: Value): string;
  onChoose(values: Value[]): void;
}

function Brush({ axis, x, title, letters, chosen, text, onChoose }: BrushProps) {
  const [drag, setDrag] = useState<Span | null>(null);
  const start = useRef<number | null>(null);
  const placeOf = (event: PointerEvent) => {
    const { top, height } = (event.currentTarget as Element).getBoundingClientRect();
    return Math.min(1, Math.max(0, 1 - (event.clientY - top) / height));
  };
  const spanTo = (event: PointerEvent) => [start.current ?? 0, placeOf(event)].sort((a, b) => a - b) as Span;
  const begin = (event: PointerEvent) => {
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    start.current = placeOf(event);
  };
  const cancel = () => {
    start.current = null;
    setDrag(null);
  };
  const end = (event: PointerEvent) => {
    if (start.current === null) return;
    const [from, to] = spanTo(event);
    cancel();
    // A click takes the value under it, or else clears the filter that there is.
    if (to - from >= CLICK) onChoose(valuesBetween(axis, from, to));
    else onChoose(chosen ? [] : valuesBetween(axis, from - 2 * CLICK, to + 2 * CLICK));
  };
  const shown = drag ?? (chosen?.length ? [axis.place(chosen[0]) - CLICK, axis.place(chosen.at(-1)) + CLICK] : null);
  return (
    <g transform={`translate(${x} 0)`}>
      <text class="axis-name" y="14" text-anchor="middle">
        <title>{axis.name}</title>
        {clipped(title, letters)}
      </text>
      <path class="axis-line" d={`M0 ${TOP}v${LENGTH}`} />
      {shown && <rect class="brushed" x="-7" width="14" y={yOf(shown[1])} height={LENGTH * (shown[1] - shown[0])} />}
      {axis.ticks.map((value) => (
        <text key={settingText(value)} x="-10" y={yOf(axis.place(value)) + 4} text-anchor="end">
          <title>{settingText(value)}</title>
          {text(value)}
        </text>
      ))}
      <rect
        class="brush"
        data-axis={axis.name}
        {...{ x: -10, y: TOP, width: 28, height: LENGTH }}
        onPointerDown={begin}
        onPointerMove={(event) => start.current !== null && setDrag(spanTo(event))}
        onPointerUp={end}
        onPointerCancel={cancel}
      />
    </g>
  );
}

/** A component of its own, so that pointing at a row of the leaderboard draws nothing else again. */
function Pointed({ paths }: { paths: Map<Entry, string> }) {
  const name = highlighted.value;
  const lit = name ? [...paths].filter(([{ experiment }]) => [experiment.name, experiment.group].includes(name)) : [];
  return <path class="pointed" d={lit.map(([, path]) => path).join("")} />;
}

interface Props {
  metric: string;
  names: string[];
  /** The runs that have a score, best first. */
  entries: Entry[];
  /** The names of those that the filters let through. */
  kept: Set<string>;
}

export function ParallelCard({ metric, names, entries, kept }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const gap = Math.max(NARROWEST, (useWidth(box) - LEFT - RIGHT) / names.length);
  const { axes, scores, paths } = useMemo(() => {
    const column = (name: string) => entries.map(({ experiment }) => own(experiment.hparams, name));
    const axes = names.map((name) => axisOf(name, column(name)));
    const scores = scoreAxis(`best ${metric}`, entries);
    const pathOf = ({ experiment, best }: Entry) =>
      [scores.place(best), ...axes.map((axis) => axis.place(own(experiment.hparams, axis.name)))]
        .map((place, index) => `${index ? "L" : "M"}${Math.round(LEFT + gap * index)} ${yOf(place).toFixed(1)}`)
        .join("");
    return { axes, scores, paths: new Map(entries.map((entry) => [entry, pathOf(entry)])) };
  }, [entries, names, gap]);
  // One path for each shade keeps a thousand runs quick. The best are drawn last, on top.
  const shades = groupBy(entries.entries(), ([rank, { experiment }]) =>
    kept.has(experiment.name) ? Math.floor((SHADES * rank) / entries.length) : SHADES,
  );
  const [conditions, range, letters] = [state.conditions.value, state.scoreRange.value, Math.floor(gap / 8)];
  const table = (): Table => ({
    header: ["experiment", "best", ...names],
    rows: entries
      .filter(({ experiment }) => kept.has(experiment.name))
      .map(({ experiment: { name, hparams }, best }) => [name, best, ...names.map((key) => own(hparams, key))]),
  });
  const chosenOn = ({ name, values }: Axis) => {
    const own = conditions.filter((condition) => condition.name === name);
    return own.length ? values.filter((value) => value !== undefined && satisfies({ [name]: value }, own)) : null;
  };
  return (
    <Card
      title="Parallel coordinates"
      subtitle="drag along an axis to filter; click it to clear"
      class="full-row"
      download={{ title: "Settings and scores", table }}
    >
      <div ref={box}>
        <Scroller label="A line for each run, from its score through its settings">
          <svg
            class={entries.length > 200 ? "parallel many" : "parallel"}
            width={Math.floor(LEFT + gap * names.length + RIGHT)}
            height={TOP + LENGTH + 10}
            aria-hidden="true"
          >
            {[...shades]
              .sort(([a], [b]) => b - a)
              .map(([shade, list]) => (
                <path key={shade} class={`runs shade-${shade}`} d={list.map(([, one]) => paths.get(one)).join("")} />
              ))}
            <Pointed paths={paths} />
            {axes.map((axis, index) => (
              <Brush
                key={axis.name}
                {...{
                  axis,
                  letters,
                  x: LEFT + gap * (index + 1),
                  title: lastPartOf(axis.name, names),
                  chosen: chosenOn(axis),
                }}
                text={(value) => tickText(value, letters - 1)}
                onChoose={(values) => state.setConditions(axis.name, conditionsFor(axis.name, values))}
              />
            ))}
            <Brush
              {...{ axis: scores, letters: Math.min(letters, 18), x: LEFT, title: scores.name }}
              chosen={range && (scores.values as number[]).filter((score) => range[0] <= score && score <= range[1])}
              text={(score) => formatNumber(score as number, 3)}
              onChoose={(values) => {
                state.scoreRange.value = values.length ? [values[0] as number, values.at(-1) as number] : null;
              }}
            />
          </svg>
        </Scroller>
      </div>
      <p class="card-text muted fine-print">
        The best fifth of the runs is orange, and the worst is blue. Filters apply to the leaderboard and the curves.
      </p>
    </Card>
  );
}
