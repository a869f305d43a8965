import type { Worth } from "../api/wire/members";
import { formatCount } from "../text/format";
import { Card, Scroller } from "../ui/layout";
import { formatScore, METRIC_NAMES } from "./scores";

type Row = [name: string, ...scores: (number | null | undefined)[]];

export function SetsCard({ worth }: { worth: Worth }) {
  const { sets, blend, metric } = worth;
  const columns = [{ name: "Fitted on", examples: worth.examples }, ...sets];
  const totals: Row[] = blend
    ? [
        ["Fitted blend", blend.score, ...sets.map((one) => one.blend)],
        ["Plain mean", blend.mean_score, ...sets.map((one) => one.mean)],
      ]
    : [];
  const members = worth.members.map(({ name, alone }, at): Row => [name, alone, ...sets.map((one) => one.alone[at])]);
  const rows = [...totals, ...members];
  return (
    <Card
      title="Other sets"
      subtitle={`${METRIC_NAMES[metric]} on examples that took no part in the fit`}
      download={{
        title: `Sets of ${worth.run}`,
        table: () => ({ header: ["prediction", ...columns.map(({ name }) => name)], rows }),
      }}
    >
      <Scroller label="Scores on each set" class="classes-scroller">
        <table class="data worth">
          <thead>
            <tr>
              <th>Prediction</th>
              {columns.map(({ name, examples }) => (
                <th key={name} class="number">
                  {name} <span class="muted">({formatCount(examples)})</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(([name, ...scores], row) => (
              <tr key={row} class={row < totals.length ? "total-row" : undefined}>
                <th scope="row" title={name}>
                  {name}
                </th>
                {scores.map((score, column) => (
                  <td key={column} class="number">
                    {formatScore(metric, score)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </Card>
  );
}
