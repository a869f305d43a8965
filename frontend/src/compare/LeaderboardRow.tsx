import { showCurvesOf } from "../epochs/state";
import { progressOf, StatusMark, tally } from "../runs/Status";
import { isLive, readOverview } from "../state/data";
import { formatDuration, formatNumber, MISSING } from "../text/format";
import { CopyButton } from "../ui/CopyButton";
import { Name } from "../ui/Name";
import { highlighting } from "../ui/Swatch";
import { groupColor } from "./colors";
import { type BoardColumn, type BoardRow, valuesIn } from "./columns";
import { divergedIn } from "./groups";
import { formatSetting, settingText } from "./hparams";
import type { Entry } from "./ranking";
import { Sparkline } from "./Sparkline";
import { clipped } from "./sweep/axis";

interface Props {
  row: BoardRow;
  columns: BoardColumn[];
  settings: string[];
  short(name: string): string;
  hasCheckpoints: boolean;
  hasStatus: boolean;
  folded: boolean;
  picked: boolean;
  onPick(): void;
}

function Figure({ row, column, index }: { row: BoardRow; column: BoardColumn; index: number }) {
  const cell = row.cells[index];
  if (!cell && row.entries.some((entry) => column.notFinite?.(entry)))
    return <td class="number caution">not finite</td>;
  if (!cell) return <td class="number muted">{MISSING}</td>;
  const short = row.best !== null && cell.n < row.best.n;
  return (
    <td class={column.id === "best" ? "number strong" : "number"}>
      {row.entries.some((entry) => column.atLeast?.(entry)) && "≥ "}
      {column.format(cell.mean)}
      {Boolean(cell.std) && (
        <span class="muted spread">
          {" "}
          ± {column.id === "seconds" ? formatDuration(cell.std) : formatNumber(cell.std, 2)}
        </span>
      )}
      {short && <span class="muted spread"> (n = {cell.n})</span>}
    </td>
  );
}

const LONGEST_VALUE = 48;

function SettingCell({ row, name }: { row: BoardRow; name: string }) {
  const values = valuesIn(row, name);
  if (values.length !== 1)
    return <td class="number setting muted">{values.length ? `${values.length} values` : MISSING}</td>;
  const [whole, text] = [settingText(values[0]), clipped(formatSetting(values[0]), LONGEST_VALUE)];
  return (
    <td class={text.length > 16 ? "number setting words" : "number setting"} title={text === whole ? undefined : whole}>
      {text}
    </td>
  );
}

function StatusCell({ entries }: { entries: Entry[] }) {
  const runs = entries.map(({ experiment }) => experiment);
  const only = entries.length === 1 ? entries[0] : undefined;
  // A group's row tells of those that diverged beside its count.
  const statuses = tally(runs).filter(([status]) => only || status !== "diverged");
  const progress = only && progressOf(only.experiment);
  return (
    <td class="status">
      {statuses.map(([status, count]) => (
        <span key={status}>
          <span aria-hidden="true">
            <StatusMark status={status} label={status} />
          </span>{" "}
          {only ? status : `${count} ${status}`}{" "}
        </span>
      ))}
      {progress && <span class="muted">{progress}</span>}
      {only?.behind && <small class="muted">{only.behind}</small>}
    </td>
  );
}

/** With the logdir as TensorBoard was given it. A report knows only the logdir's name. */
function pathOf(checkpoint: string): string {
  const logdir = readOverview().data?.logdir ?? "";
  return isLive() && !logdir.includes(",") ? `${logdir.replace(/\/$/, "")}/${checkpoint}` : checkpoint;
}

export function LeaderboardRow(props: Props) {
  const { row, columns, settings, short, hasCheckpoints, hasStatus, folded, picked, onPick } = props;
  const { name, entries, best, place } = row;
  const leader = entries[0] as Entry;
  const color = groupColor(row);
  // The reason for having no best value is written over the columns that need one.
  const bestColumns = columns.filter(({ id }) => id.startsWith("best")).length;
  const figures = columns.map((column, index) => <Figure key={column.id} row={row} column={column} index={index} />);
  const unranked = (
    <td class="number muted" colSpan={Math.max(bestColumns - 1, 1)}>
      {leader.why_unranked?.replace(/^it /, "")}
    </td>
  );
  return (
    <tr {...highlighting(name)}>
      <td class="tight">
        <input
          type="checkbox"
          style={{ "--mark": color }}
          aria-label={`Show the differences of ${leader.experiment.name}`}
          title="Show in Differences"
          checked={picked}
          onChange={onPick}
        />
      </td>
      <td class="number muted tight">{place}</td>
      <th scope="row">
        <button
          type="button"
          class="name-button"
          title={`Show the curves of ${name}`}
          onClick={() => showCurvesOf(entries.map(({ experiment }) => experiment.name))}
        >
          <Name name={name} short={short} />
        </button>
      </th>
      {folded && (
        <td class="number">
          {best && best.n < entries.length ? `${best.n} of ${entries.length}` : (best?.n ?? 0)}
          {divergedIn(row) > 0 && <span class="caution spread"> {divergedIn(row)} diverged</span>}
        </td>
      )}
      {best || bestColumns > 1 ? figures[0] : unranked}
      {hasStatus && <StatusCell entries={entries} />}
      {settings.map((setting) => (
        <SettingCell key={setting} row={row} name={setting} />
      ))}
      {!best && bestColumns > 1 && unranked}
      {figures.slice(best ? 1 : bestColumns)}
      <td>
        <Sparkline values={leader.shape} color={color} />
      </td>
      {hasCheckpoints && (
        <td class="checkpoint">
          {leader.checkpoint && (
            <>
              <code title={leader.checkpoint}>{leader.checkpoint.split("/").at(-1)}</code>
              <CopyButton label={`Copy the path of ${name}'s best checkpoint`} text={pathOf(leader.checkpoint)} />
            </>
          )}
        </td>
      )}
    </tr>
  );
}
