import { useMemo } from "preact/hooks";
import { Chart } from "../chart/Chart";
import { chartSvg } from "../chart/chartSvg";
import { type ChartModel, mergeMarks } from "../chart/model";
import { Button, bind } from "../ui/controls";
import { Card } from "../ui/layout";
import { highlighting, LineSample } from "../ui/Swatch";
import { groupColor } from "./colors";
import { BAND_NAMES, dashOf, groupMarks, groupTable } from "./groupChart";
import type { Group } from "./groups";
import type { Ranking } from "./ranking";
import * as state from "./state";

/** More bands than this cannot be told apart. */
const MAX_GROUPS = 8;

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
  const model = useMemo<ChartModel>(
    () => ({
      ...mergeMarks(drawn.map((group) => groupMarks(group, band, dashOf(group, drawn)))),
      ...{ title, xLabel: "Epoch", xScale: "whole", logY, ignoreOutliers: true, xRange: zoom.value },
    }),
    [groups, tested[0], tested[1], band, logY, zoom.value],
  );
  return (
    <Card
      title="Groups"
      subtitle={`mean by epoch, ${BAND_NAMES[band]}`}
      download={{ title, svg: () => chartSvg(model), table: () => groupTable(groups) }}
      actions={
        <>
          {zoom.value && <Button onClick={() => zoom.onChange(null)}>Reset zoom</Button>}
          <Button label="Log scale" pressed={logY} onClick={() => bind(state.logScale).onChange(!logY)}>
            log
          </Button>
        </>
      }
    >
      <Chart model={model} height={260} onZoom={zoom.onChange} />
      <ul class="key card-text">
        {drawn.map((group) => (
          <li key={group.name} {...highlighting(group.name)}>
            <LineSample color={groupColor(group)} dash={dashOf(group, drawn)} />
            <span class="truncate group-name">{group.name}</span> n = {group.best?.n}
          </li>
        ))}
        {drawn.length < groups.length && (
          <li>{groups.length - drawn.length} more are not drawn; filter the runs to see them.</li>
        )}
      </ul>
    </Card>
  );
}
