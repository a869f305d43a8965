import type { MemberRequest } from "../api/backend";
import type { Example, Worth } from "../api/wire/members";
import { type Table, toCsv } from "../export/csv";
import { save } from "../export/download";
import { askHardest, isLive } from "../state/data";
import { formatCount, formatNumber, MISSING } from "../text/format";
import { Card, Scroller } from "../ui/layout";
import { useAction } from "./useAction";

const FIELDS = ["id", "label", "predicted", "loss", "entropy", "disagreement"] as const;
const MOST_DOWNLOADED = 1000;

const tableOf = (examples: Example[]): Table => ({
  header: [...FIELDS],
  rows: examples.map((one) => FIELDS.map((field) => one[field])),
});

export function HardestCard({ worth, request, moment }: { worth: Worth; request: MemberRequest; moment: number }) {
  const { hardest, task } = worth;
  const title = `Hardest examples of ${worth.run}`;
  const { button, failure } = useAction();
  const saveMore = async () => {
    const more = await askHardest(request, moment, MOST_DOWNLOADED);
    save(new Blob([toCsv(tableOf(more))], { type: "text/csv" }), title, "csv");
  };
  const apart = (value: number | null) =>
    task !== "classification" ? formatNumber(value, 3) : value === null ? MISSING : `${Math.round(100 * value)}%`;
  const hasMore = isLive() && worth.examples > hardest.length;
  return (
    <Card
      title="Hardest examples"
      subtitle={worth.blend ? "by the cross-fitted blend's loss" : "by loss"}
      download={{ title, table: () => tableOf(hardest) }}
      actions={hasMore && button(`${formatCount(Math.min(MOST_DOWNLOADED, worth.examples))} as CSV`, saveMore)}
    >
      {failure}
      <Scroller label="The hardest examples" class="classes-scroller">
        <table class="data worth">
          <thead>
            <tr>
              <th>Example</th>
              <th>Label</th>
              <th>Predicted</th>
              <th class="number">{task === "regression" ? "Error" : "Log loss"}</th>
              {task !== "regression" && <th class="number">Entropy</th>}
              <th class="number">{task === "classification" ? "Members that differ" : "Members' spread"}</th>
            </tr>
          </thead>
          <tbody>
            {hardest.map((one, index) => (
              <tr key={index}>
                <th scope="row" title={one.id}>
                  {one.id}
                </th>
                <td>{one.label}</td>
                <td>{one.predicted}</td>
                <td class="number">{formatNumber(one.loss, 3)}</td>
                {task !== "regression" && <td class="number">{formatNumber(one.entropy, 3)}</td>}
                <td class="number">{apart(one.disagreement)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      <p class="card-text muted fine-print">Where all the members agree and are wrong, look at the label.</p>
    </Card>
  );
}
