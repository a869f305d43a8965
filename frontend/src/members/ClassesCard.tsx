import type { MetricName, Worth } from "../api/wire/members";
import { formatCount } from "../text/format";
import { Card, Scroller } from "../ui/layout";
import { formatScore, METRIC_NAMES } from "./scores";

const FIELDS = ["name", "examples", "ensemble", "blend", "best_member"] as const;
const RECALL = "recall of each class";
const OF_A_CLASS: Partial<Record<MetricName, string>> = {
  auc: "AUC against the other classes",
  average_precision: "average precision against the other classes",
  f1: "F1 of each class",
  balanced_accuracy: RECALL,
  mcc: RECALL,
  qwk: RECALL,
};

export function ClassesCard({ worth }: { worth: Worth }) {
  const { classes, metric, blend } = worth;
  const table = () => ({ header: [...FIELDS], rows: classes.map((one) => FIELDS.map((field) => one[field])) });
  return (
    <Card
      title="Classes"
      subtitle={OF_A_CLASS[metric] ?? `${METRIC_NAMES[metric]} on each class's examples`}
      download={{ title: `Classes of ${worth.run}`, table }}
    >
      <Scroller label="Scores by class" class="classes-scroller">
        <table class="data worth">
          <thead>
            <tr>
              <th>Class</th>
              <th class="number">Examples</th>
              <th class="number">All together</th>
              {blend && <th class="number">Fitted blend</th>}
              <th class="number">Best member</th>
            </tr>
          </thead>
          <tbody>
            {classes.map((one) => (
              <tr key={one.name}>
                <th scope="row" title={one.name}>
                  {one.name}
                </th>
                <td class="number">{formatCount(one.examples)}</td>
                <td class="number">{formatScore(metric, one.ensemble)}</td>
                {blend && <td class="number">{formatScore(metric, one.blend)}</td>}
                <td class="number">{formatScore(metric, one.best_member)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </Card>
  );
}
