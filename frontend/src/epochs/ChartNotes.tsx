import type { Curve } from "../api/types";
import { groupBy, present, unique } from "../collections";
import { isLive } from "../state/data";
import { formatList } from "../text/format";
import { Note } from "../ui/states";
import { WithCode } from "../ui/WithCode";
import { axisName, counterOf, placeName } from "./axes";
import type { ChartContext } from "./overlays";
import { isThinned, positionsOf } from "./plotted";
import { averagedAmong } from "./state";

const namesOf = (curves: Curve[]) => unique(curves.map((curve) => curve.experiment));

/** What a chart leaves out, and what to know before trusting it. */
export function ChartNotes({ contexts, logX, logY }: { contexts: ChartContext[]; logX: boolean; logY: boolean }) {
  const { axis, experiments } = contexts[0] as ChartContext;
  const curves = contexts.flatMap(({ plotted, groups }) => [
    ...plotted.map(({ curve }) => curve),
    ...groups.flatMap((group) => group.curves),
  ]);
  const reachesZero = (column: (number | null)[]) => column.some((value) => value !== null && value <= 0);
  const placeless = curves.filter((curve) => positionsOf(curve, axis).filter(present).length < curve.value.length);
  const caveats = [...groupBy(curves, (curve) => curve.caveat)].filter(([caveat]) => caveat !== null);
  const thinned = namesOf(curves.filter(isThinned));
  const isUnaveraged = averagedAmong([...experiments.values()]).some(([, runs]) =>
    runs.some((run) => thinned.includes(run)),
  );
  return (
    <>
      {logY && curves.some(({ value }) => reachesZero(value)) && (
        <Note>A log scale has no place for zero or less, so those points are left out.</Note>
      )}
      {logX && curves.some((curve) => reachesZero(positionsOf(curve, axis))) && (
        <p class="card-text muted fine-print">A log axis leaves out the points up to {placeName(axis, 0)}.</p>
      )}
      {placeless.length > 0 && (
        <Note>
          The logs of {formatList(namesOf(placeless))} give no {counterOf(axis) && "rising "}
          {axisName(axis)} for some points. The step axis shows them.
        </Note>
      )}
      {caveats.map(([caveat, own]) => (
        <Note key={caveat}>
          <b>{formatList(namesOf(own), 2)}.</b> <WithCode text={caveat ?? ""} />
        </Note>
      ))}
      {thinned.length > 0 && (
        <p class="card-text muted fine-print">
          Thinned by min and max{isUnaveraged && ", and so not averaged"};{" "}
          {isLive() ? "zoom in for every point" : "TensorBoard has every point, and can smooth them"}.
        </p>
      )}
    </>
  );
}
