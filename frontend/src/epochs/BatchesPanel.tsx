import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Batches, Curve } from "../api/types";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import type { Range } from "../chart/model";
import { within } from "../chart/ranges";
import { readBatches } from "../state/data";
import { formatCount } from "../text/format";
import { Button, IconButton, Select } from "../ui/controls";
import { DownloadMenu } from "../ui/DownloadMenu";
import { Card } from "../ui/layout";
import { Failure, Pending } from "../ui/states";
import { batchChart, batchRequest, batchTable, describeBatches } from "./batchChart";
import { inspectRequests } from "./inspect";
import { curveLabel, hasEpochs, windowAround } from "./plotted";
import { type Inspection, inspection as inspectionState, logScaled } from "./state";

const FIRST_COMPANIONS = 3;

function update(changes: Partial<Inspection>): void {
  inspectionState.value = inspectionState.value && { ...inspectionState.value, ...changes };
}

function wholeRange(curve: Curve, axis: Batches["axis"]): Range {
  if (axis === "epoch") return [curve.epoch?.[0] ?? 0, (curve.epoch?.at(-1) ?? 0) + 1];
  const [first = 0, last = 0] = [curve.step[0], curve.step.at(-1)];
  return [curve.basis === "window" ? windowAround(first, curve.width)[0] : Math.min(first, 0), last + 1];
}

const axisOf = ({ byStep }: Inspection, curve: Curve): Batches["axis"] =>
  byStep || !hasEpochs(curve) ? "step" : "epoch";

function describeRange(unit: Batches["axis"], range: Range | null): string {
  if (!range) return "the whole run";
  const [first, last] = [Math.floor(range[0]), Math.ceil(range[1]) - 1];
  const span =
    first === last ? `${unit} ${formatCount(first)}` : `${unit}s ${formatCount(first)} to ${formatCount(last)}`;
  return unit === "epoch" && !range.every(Number.isInteger) ? `part of ${span}` : span;
}

/** While a new range loads, the last points of the same series stay on screen. */
function useBatches(id: string, axis: Batches["axis"], range: Range | null) {
  const { data, error } = readBatches(batchRequest(id, axis, range));
  const last = useRef<Batches | undefined>(undefined);
  if (data || error || last.current?.id !== id || last.current.axis !== axis) last.current = data;
  return { batches: last.current, error, current: data !== undefined };
}

interface RowProps {
  id: string;
  axis: Batches["axis"];
  title: string;
  height: number;
  range: Range | null;
  whole: Range;
  pointedX: number | undefined;
}

function BatchRow({ id, axis, title, height, range, whole, pointedX }: RowProps) {
  const shown = range ?? whole;
  const { batches, error, current } = useBatches(id, axis, range);
  const logY = batches !== undefined && logScaled.value.includes(batches.metric);
  const model = useMemo(
    () => batches && batchChart(batches, shown, logY, pointedX),
    [batches, ...shown, logY, pointedX],
  );
  if (!batches || !model) return <Pending error={error} height={height + 28} />;
  return (
    <div class="batch-row">
      <header>
        <h3>{title}</h3>
        <span class="muted">{current ? describeBatches(batches) : "Loading…"}</span>
        <DownloadMenu item={{ title: model.title, svg: () => chartSvg(model), table: () => batchTable(batches) }} />
      </header>
      <Failure error={error} />
      <Chart
        model={model}
        height={height}
        syncKey="batches"
        onZoom={(zoomed) => update({ range: zoomed && within(zoomed, whole) })}
      />
    </div>
  );
}

function Rows({ curve, id, inspection }: { curve: Curve; id: string; inspection: Inspection }) {
  const [allCompanions, setAllCompanions] = useState(false);
  const { range, step, metric } = inspection;
  const axis = axisOf(inspection, curve);
  const { batches } = useBatches(id, axis, range);
  const companions = batches?.companions ?? [];
  const shared = {
    axis,
    range,
    whole: wholeRange(curve, axis),
    pointedX: batches?.x[step === null ? -1 : batches.step.indexOf(step)],
  };
  return (
    <>
      <BatchRow id={id} title={metric} height={190} {...shared} />
      {(allCompanions ? companions : companions.slice(0, FIRST_COMPANIONS)).map((companion) => (
        <BatchRow key={companion.id} id={companion.id} title={companion.metric} height={112} {...shared} />
      ))}
      {!allCompanions && companions.length > FIRST_COMPANIONS && (
        <p class="card-text">
          <Button look="link" onClick={() => setAllCompanions(true)}>
            Show {companions.length - FIRST_COMPANIONS} more series
          </Button>
        </p>
      )}
    </>
  );
}

function Navigation({ whole, range }: { whole: Range; range: Range }) {
  const [[start, end], [from, to]] = [whole, range];
  const width = to - from;
  const zoomOut = () => update({ range: within([from - width, to + width], whole) });
  const move = (by: number) => update({ range: within([from + by, to + by], whole) });
  return (
    <>
      <IconButton
        icon="previous"
        label="Earlier"
        disabled={from <= start}
        onClick={() => move(-Math.min(width, from - start))}
      />
      <IconButton icon="next" label="Later" disabled={to >= end} onClick={() => move(Math.min(width, end - to))} />
      <Button onClick={zoomOut}>Zoom out</Button>
      <Button onClick={() => update({ range: null })}>Whole run</Button>
    </>
  );
}

/** The batches of one curve, with the experiment's other per-batch series aligned under them. */
export function BatchesPanel({ inspection, curves }: { inspection: Inspection; curves: Curve[] }) {
  const anchor = useRef<HTMLDivElement>(null);
  const request = inspectRequests.value;
  useEffect(() => {
    if (request > 0) anchor.current?.scrollIntoView({ block: "nearest" });
  }, [request]);

  const choices = curves.filter(({ batches }) => batches !== null);
  const curve = choices.find(
    ({ experiment, split, label }) =>
      experiment === inspection.experiment && split === inspection.split && label === inspection.label,
  );
  if (!curve?.batches) return null;
  const axis = axisOf(inspection, curve);
  const choose = (index: string) => {
    const chosen = choices[Number(index)] as Curve;
    const kept = axisOf(inspection, chosen) === axis ? inspection.range : null;
    const range = kept && within(kept, wholeRange(chosen, axis));
    update({ experiment: chosen.experiment, split: chosen.split, label: chosen.label, range, step: null });
  };
  const close = () => {
    inspectionState.value = null;
  };
  return (
    <Card
      title={`Batches in ${describeRange(axis, inspection.range)}`}
      class="batches full-row"
      actions={
        <>
          <Select
            bare
            label="Curve"
            value={String(choices.indexOf(curve))}
            onChange={choose}
            options={choices.map((choice, index) => [String(index), curveLabel(choice)])}
          />
          {inspection.range && <Navigation whole={wholeRange(curve, axis)} range={inspection.range} />}
          <IconButton icon="close" label="Close the batches" onClick={close} />
        </>
      }
    >
      <div ref={anchor} class="batches-anchor" />
      <Rows curve={curve} id={curve.batches} inspection={inspection} />
    </Card>
  );
}
