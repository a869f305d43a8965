import { useMemo } from "preact/hooks";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import { type ChartModel, mergeMarks } from "../chart/model";
import { readCurves } from "../state/data";
import { plural } from "../text/format";
import { shortenerOf } from "../text/names";
import { Button, bind } from "../ui/controls";
import { useLatest } from "../ui/hooks";
import { Card } from "../ui/layout";
import { Name } from "../ui/Name";
import { highlighting, LineSample } from "../ui/Swatch";
import { Pending } from "../ui/states";
import { groupColor } from "./colors";
import { BAND_NAMES, dashOf, groupMarks, groupTable } from "./groupChart";
import { divergedIn, type Group } from "./groups";
import { goByEpoch, meanCurve } from "./meanCurve";
import type { Ranking } from "./ranking";
import * as state from "./state";

/** More bands than this cannot be told apart. */
const MAX_GROUPS = 8;
const MOST_ROWS = 100_000;

interface Props {
  ranking: Ranking;
  /** Those with a best value, best first. */
  groups: Group[];
  /** The two that are being tested; they are always drawn. */
  tested: Group[];
}

export function GroupsCard({ ranking, groups, tested }: Props) {
  const [band, logY] = [state.band.value, state.logScale.value];
  const zoom = bind(state.groupsZoom);
  const title = `Mean ${ranking.split} ${ranking.metric} of each group, with its ${BAND_NAMES[band].replace("± ", "")}`;
  const drawn = groups.filter((group, index) => index < MAX_GROUPS || tested.includes(group));
  const short = shortenerOf(groups.map(({ name }) => name));
  const runs = drawn.flatMap(({ entries }) => entries.map(({ experiment }) => experiment.name));
  // Runs can be averaged only where their rows meet, which thinned ones need not.
  const limit = runs.length > drawn.length ? MOST_ROWS : undefined;
  const { data: fresh, error } = readCurves({ metric: ranking.metric, runs, axis: "epoch", limit });
  const data = useLatest(fresh);
  const { means, unit } = useMemo(() => {
    const curves = (data ?? []).flatMap((run) => run.curves.filter(({ split }) => split === ranking.split));
    const byRun = new Map(curves.map((curve) => [curve.experiment, curve]));
    const curvesOf = ({ entries }: Group) => entries.flatMap(({ experiment }) => byRun.get(experiment.name) ?? []);
    // Steps mean different things in different scripts, so a few groups without epochs do not take them from the rest.
    const withEpochs = drawn.filter((group) => goByEpoch(curvesOf(group)));
    const byEpoch = 2 * withEpochs.length > drawn.length;
    return {
      means: (byEpoch ? withEpochs : drawn).map((group) => ({ group, points: meanCurve(curvesOf(group), byEpoch) })),
      unit: byEpoch ? "Epoch" : "Step",
    };
  }, [data, groups, tested[0], tested[1]]);
  const model = useMemo<ChartModel>(
    () => ({
      ...mergeMarks(means.map((mean) => groupMarks(mean, unit, band, dashOf(mean.group, drawn)))),
      ...{ title, xLabel: unit, xScale: "whole", logY, ignoreOutliers: true, xRange: zoom.value },
    }),
    [means, band, logY, zoom.value],
  );
  return (
    <Card
      title="Groups"
      subtitle={`mean by ${unit.toLowerCase()}, ${BAND_NAMES[band]}`}
      download={{ title, svg: () => chartSvg(model), table: () => groupTable(means, unit) }}
      actions={
        <>
          {zoom.value && <Button onClick={() => zoom.onChange(null)}>Reset zoom</Button>}
          <Button label="Log scale" pressed={logY} onClick={() => bind(state.logScale).onChange(!logY)}>
            log
          </Button>
        </>
      }
    >
      {data ? <Chart model={model} height={260} onZoom={zoom.onChange} /> : <Pending error={error} height={260} />}
      <ul class="key card-text">
        {means.map(({ group }) => (
          <li key={group.name} {...highlighting(group.name)}>
            <LineSample color={groupColor(group)} dash={dashOf(group, drawn)} />
            <span class="group-name">
              <Name name={group.name} short={short} />
            </span>{" "}
            <span class="nowrap">n = {group.best?.n}</span>
            {divergedIn(group) > 0 && <span class="caution">{divergedIn(group)} diverged</span>}
          </li>
        ))}
        {means.length < drawn.length && (
          <li>{plural(drawn.length - means.length, "group has", "groups have")} no curve by epoch.</li>
        )}
        {drawn.length < groups.length && (
          <li>{groups.length - drawn.length} more are not drawn; filter the runs to see them.</li>
        )}
      </ul>
    </Card>
  );
}
