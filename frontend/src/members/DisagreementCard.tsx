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

const disagreementTable = ({ members, disagreement }: Worth): Table => ({
  header: ["member", ...members.map(({ name }) => name)],
  rows: members.map(({ name }, index) => [name, ...(disagreement[index] ?? [])]),
});

export function DisagreementCard({ worth }: { worth: Worth }) {
  const members = worth.members.slice(0, MOST_SHOWN);
  const disagreement = worth.disagreement.slice(0, MOST_SHOWN).map((row) => row.slice(0, MOST_SHOWN));
  const classifies = worth.task === "classification";
  const largest = Math.max(...disagreement.map((row) => Math.max(...row.map((cell) => cell ?? 0))));
  const text = (cell: number | null) =>
    cell === null ? MISSING : classifies ? `${(100 * cell).toFixed(1)}%` : formatNumber(cell, 2);
  const shade = (cell: number | null) =>
    `color-mix(in srgb, var(--series-0) ${cell ? DEEPEST_SHADE * (0.12 + (0.88 * cell) / largest) : 0}%, var(--surface))`;
  const short = shortenerOf(members.map(({ name }) => name));
  const dense = members.length > MOST_WITH_FIGURES;
  return (
    <Card
      title="Disagreement"
      subtitle={classifies ? "share of examples on which two members differ" : "mean squared difference of two members"}
      download={{ title: `Disagreement in ${worth.run}`, table: () => disagreementTable(worth) }}
    >
      <Scroller label="Disagreement of each pair" class="heat-scroller">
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
                {disagreement[row]?.map((cell, column) => (
                  <td
                    key={column}
                    style={{ background: shade(cell) }}
                    title={`${name} and ${members[column]?.name}: ${text(cell)}`}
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
        The strongest colour is {text(largest)}. Members that never differ repeat each other; one that differs from all
        is either valuable or wrong.
        {worth.members.length > MOST_SHOWN && ` The first ${MOST_SHOWN} members are shown; the download has all.`}
      </p>
    </Card>
  );
}
