import { useMemo } from "preact/hooks";
import type { Metric } from "../api/types";
import { toggled } from "../collections";
import { showCurvesOf } from "../epochs/state";
import { formatCount } from "../text/format";
import { shortenerOf } from "../text/names";
import { Button, bind, Checkbox, Search } from "../ui/controls";
import { Card } from "../ui/layout";
import { ActiveConditions } from "./Conditions";
import { boardColumns, boardRows, boardTable, HPARAM_COLUMN, sortRows, valuesIn } from "./columns";
import { type Group, groupEntries } from "./groups";
import { lastPartOf } from "./hparams";
import { LeaderboardRow } from "./LeaderboardRow";
import type { Ranking } from "./ranking";
import * as state from "./state";

const FIRST_ROWS = 15;
const MORE_ROWS = 50;

interface Props {
  ranking: Ranking;
  groups: Group[];
  extraMetrics: Metric[];
  hparams: string[];
  /** How many runs there are before any filter. */
  total: number;
  picked: string[];
}

function SortHeader(props: {
  id: string;
  title: string;
  help?: string;
  sort: { column: string; descending: boolean };
}) {
  const { id, title, help, sort } = props;
  const active = sort.column === id;
  const onClick = () => {
    state.sort.value = { column: id, descending: active && !sort.descending };
  };
  return (
    <th
      class={id === "name" ? undefined : id.startsWith(HPARAM_COLUMN) ? "number setting" : "number"}
      aria-sort={active ? (sort.descending ? "descending" : "ascending") : undefined}
    >
      <button type="button" class="sort" title={help} onClick={onClick}>
        {title}
      </button>
    </th>
  );
}

export function Leaderboard({ ranking, groups, extraMetrics, hparams, total, picked }: Props) {
  const limit = state.rowLimit.value ?? FIRST_ROWS;
  const folded = state.folded.value;
  const columns = useMemo(
    () => boardColumns(ranking, extraMetrics),
    [ranking, extraMetrics.map(({ name }) => name).join()],
  );
  const hasCheckpoints = !folded && ranking.entries.some(({ checkpoint }) => checkpoint);
  const hasStatus = ranking.entries.some(({ experiment }) => experiment.status || experiment.progress);
  const units = useMemo(
    () => (folded ? groups : groupEntries(ranking.entries, ({ name }) => name, ranking.goal)),
    [folded, groups, ranking],
  );
  const sort = state.sort.value ?? { column: "best", descending: ranking.goal === "max" };
  const unsorted = useMemo(() => boardRows(units, columns), [units, columns]);
  const rows = sortRows(unsorted, columns, sort);
  const short = useMemo(() => shortenerOf(units.map(({ name }) => name)), [units]);
  const visible = rows.slice(0, limit);
  // A column says nothing if it is of another sweep, or of seeds that are folded.
  const headers = columns.map(({ id, title, help }) => <SortHeader key={id} {...{ id, title, help, sort }} />);
  const settings = hparams.filter((name) => visible.some((row) => valuesIn(row, name).length === 1));
  const title = `Leaderboard of ${ranking.split} ${ranking.metric}`;
  return (
    <Card
      title="Leaderboard"
      subtitle={`${ranking.split} ${ranking.metric}${folded ? ", mean ± standard deviation" : ""}`}
      class="full-row"
      download={{ title, table: () => boardTable(rows, columns, folded, ranking.varying) }}
      actions={
        <>
          <Checkbox label="One row for each group" {...bind(state.folded)} />
          <Search label="Filter runs" {...bind(state.filter)} />
        </>
      }
    >
      <ActiveConditions
        shown={ranking.entries.length}
        total={total}
        onShowCurves={() => showCurvesOf(ranking.entries.map(({ experiment }) => experiment.name))}
      />
      <div class="scroller">
        <table class="data leaderboard">
          <thead>
            <tr>
              <th class="tight" title="Show in Differences">
                Diff
              </th>
              <th class="number tight">#</th>
              <SortHeader id="name" title={folded ? "Group" : "Run"} sort={sort} />
              {folded && <th class="number">n</th>}
              {headers[0]}
              {hasStatus && <th>Status</th>}
              {settings.map((name) => (
                <SortHeader
                  key={name}
                  id={HPARAM_COLUMN + name}
                  title={lastPartOf(name, ranking.varying)}
                  help={name}
                  sort={sort}
                />
              ))}
              {headers.slice(1)}
              <th>Curve</th>
              {hasCheckpoints && <th>Best checkpoint</th>}
            </tr>
          </thead>
          <tbody>
            {visible.map((row) => {
              const leader = row.entries[0]?.experiment.name ?? row.name;
              const onPick = () => {
                state.picked.value = toggled(picked, leader);
              };
              return (
                <LeaderboardRow
                  key={row.name}
                  {...{ row, columns, settings, short, folded, hasCheckpoints, hasStatus, onPick }}
                  picked={picked.includes(leader)}
                />
              );
            })}
          </tbody>
        </table>
      </div>
      {rows.length === 0 && (
        <p class="card-text muted">No run matches {state.filter.value ? `“${state.filter.value}”` : "the filters"}.</p>
      )}
      {rows.length > FIRST_ROWS && (
        <p class="card-text muted">
          {Math.min(limit, rows.length)} of {formatCount(rows.length)} rows; downloads have them all.{" "}
          <Button
            look="link"
            onClick={() => bind(state.rowLimit).onChange(limit < rows.length ? limit + MORE_ROWS : null)}
          >
            {limit < rows.length ? "Show more" : "Show fewer"}
          </Button>
        </p>
      )}
    </Card>
  );
}
