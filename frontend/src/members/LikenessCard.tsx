import type { Worth } from "../api/wire/members";
import type { Table } from "../export/csv";
import { formatNumber, MISSING } from "../text/format";
import { shortenerOf } from "../text/names";
import { Card, Scroller } from "../ui/layout";
import { Name } from "../ui/Name";
import { Swatch } from "../ui/Swatch";
import { memberColor } from "../ui/theme";

/** With more members than this, the cells have room only for their colour. */
const MOST_WITH_FIGURES = 12;
const MOST_SHOWN = 60;
/** Text stays legible on this much of the colour, in either theme. */
const DEEPEST_SHADE = 45;

const likenessTable = ({ members, error_correlation }: Worth): Table => ({
  header: ["member", ...members.map(({ name }) => name)],
  rows: members.map(({ name }, index) => [name, ...(error_correlation[index] ?? [])]),
});

export function LikenessCard({ worth }: { worth: Worth }) {
  const members = worth.members.slice(0, MOST_SHOWN);
  const likeness = worth.error_correlation.slice(0, MOST_SHOWN).map((row) => row.slice(0, MOST_SHOWN));
  const pairs = likeness.flatMap((row, at) => row.slice(0, at)).filter((cell) => cell !== null);
  const [least, most] = [Math.min(1, ...pairs), Math.max(-1, ...pairs)];
  const text = (cell: number | null) => (cell === null ? MISSING : cell.toFixed(least > 0.9 ? 3 : 2));
  const share = (cell: number) => (most > least ? (cell - least) / (most - least) : 0.5);
  const shade = (cell: number | null) =>
    `color-mix(in srgb, var(--series-0) ${cell === null ? 0 : DEEPEST_SHADE * (0.12 + 0.88 * share(cell))}%, var(--surface))`;
  const apart = (row: number, column: number) => {
    const cell = worth.disagreement[row]?.[column] ?? null;
    if (cell === null) return "";
    return worth.task === "classification"
      ? `; they differ on ${(100 * cell).toFixed(1)}% of the examples`
      : `; their mean squared difference is ${formatNumber(cell, 2)}`;
  };
  const short = shortenerOf(members.map(({ name }) => name));
  const dense = members.length > MOST_WITH_FIGURES;
  return (
    <Card
      title="Likeness"
      subtitle="correlation of two members' errors"
      download={{ title: `Likeness in ${worth.run}`, table: () => likenessTable(worth) }}
    >
      <Scroller label="Likeness of each pair" class="heat-scroller">
        <table class={dense ? "heat dense" : "heat"}>
          <thead>
            <tr>
              <td />
              {members.map(({ name }, index) => (
                <th key={name} scope="col" title={name}>
                  {index + 1}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {members.map(({ name }, row) => (
              <tr key={name}>
                <th scope="row" title={name}>
                  <Swatch color={memberColor(row)} /> <span class="muted">{row + 1}</span>{" "}
                  <Name name={name} short={short} />
                </th>
                {likeness[row]?.map((cell, column) => (
                  <td
                    key={column}
                    style={{ background: shade(row === column ? null : cell) }}
                    title={`${name} and ${members[column]?.name}: ${text(cell)}${apart(row, column)}`}
                  >
                    {row !== column && <span class={dense ? "offscreen" : undefined}>{text(cell)}</span>}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      <p class="card-text muted fine-print">
        The stronger the colour, the more two members make the same mistakes. A blend gains most from good members that
        are unlike.
        {worth.members.length > MOST_SHOWN && ` The first ${MOST_SHOWN} members are shown; the download has all.`}
      </p>
    </Card>
  );
}
