import type { Subset, Worth } from "../api/wire/members";
import { toggled } from "../collections";
import type { Table } from "../export/csv";
import { readMemberSubset } from "../state/data";
import { formatNumber, formatParams } from "../text/format";
import { Button } from "../ui/controls";
import { Card, Scroller } from "../ui/layout";
import { Failure } from "../ui/states";
import { memberColor } from "../ui/theme";
import { formatChange, formatScore } from "./scores";
import { leftOut } from "./state";

const FIELDS = ["name", "weight", "params", "alone", "without", "adds", "log_loss", "calibration_error"] as const;

const worthTable = ({ members }: Worth): Table => ({
  header: [...FIELDS],
  rows: members.map((member) => FIELDS.map((field) => member[field])),
});

function TotalRow({ label, worth, subset }: { label: string; worth: Worth; subset?: Subset | null }) {
  const known = subset !== worth && subset?.score != null && worth.score !== null;
  const change = known ? (subset.score as number) - (worth.score as number) : null;
  return (
    <tr class="total-row">
      <th scope="row" colSpan={2}>
        {label}
      </th>
      <td class="number">{formatParams(subset?.params)}</td>
      <td class="number strong">{formatScore(worth.metric, subset?.score)}</td>
      <td class="muted" colSpan={2}>
        {change !== null && `${formatChange(worth.metric, change)} against all`}
      </td>
      {worth.metric === "accuracy" && (
        <>
          <td class="number">{formatNumber(subset?.log_loss)}</td>
          <td class="number">{formatNumber(subset?.calibration_error, 3)}</td>
        </>
      )}
    </tr>
  );
}

export function WorthCard({ worth, moment }: { worth: Worth; moment: number }) {
  const { members, metric } = worth;
  const ticks = members.map(({ name }) => !leftOut.value.includes(name));
  const count = ticks.filter(Boolean).length;
  const partial = count < members.length;
  const { data: subset, error } = partial
    ? readMemberSubset(worth.run, moment, ticks.map(Number).join(""))
    : { data: worth, error: undefined };
  const leaveOut = (names: string[]) => {
    leftOut.value = names;
  };
  const classifies = metric === "accuracy";
  return (
    <Card
      title="Each member's worth"
      subtitle="untick members to score the rest"
      download={{ title: `Members of ${worth.run}`, table: () => worthTable(worth) }}
      actions={partial && <Button onClick={() => leaveOut([])}>Tick all</Button>}
    >
      <Scroller label="Members' scores">
        <table class="data worth">
          <thead>
            <tr>
              <th>Member</th>
              {["Weight", "Parameters", classifies ? "Accuracy alone" : "Error alone", "Ensemble without it", "Adds"]
                .concat(classifies ? ["Log loss", "Calibration error"] : [])
                .map((title) => (
                  <th key={title} class="number">
                    {title}
                  </th>
                ))}
            </tr>
          </thead>
          <tbody>
            {members.map((member, index) => (
              <tr key={member.name}>
                <th scope="row">
                  <label class="checkbox">
                    <input
                      type="checkbox"
                      style={{ "--mark": memberColor(index) }}
                      checked={ticks[index]}
                      onChange={() => leaveOut(toggled(leftOut.value, member.name))}
                    />
                    <span class="truncate">{member.name}</span>
                  </label>
                </th>
                <td class="number">{formatNumber(member.weight, 3)}</td>
                <td class="number">{formatParams(member.params)}</td>
                <td class="number">{formatScore(metric, member.alone)}</td>
                <td class="number">{formatScore(metric, member.without)}</td>
                <td class={`number ${!member.adds ? "" : member.adds > 0 ? "helps" : "harms"}`}>
                  {formatChange(metric, member.adds)}
                </td>
                {classifies && (
                  <>
                    <td class="number">{formatNumber(member.log_loss)}</td>
                    <td class="number">{formatNumber(member.calibration_error, 3)}</td>
                  </>
                )}
              </tr>
            ))}
          </tbody>
          <tbody aria-live="polite">
            <TotalRow label="All together" worth={worth} subset={worth} />
            {partial && <TotalRow label={`The ${count} ticked`} worth={worth} subset={subset} />}
          </tbody>
        </table>
      </Scroller>
      <Failure error={error} />
      <p class="card-text muted fine-print">
        {subset === null && "This report does not hold that subset's score; open the logs in TensorBoard. "}
        “Adds” is how much better the ensemble is with the member than without it, the other weights scaled back to
        their old sum.
        {classifies && ` One example is ${formatNumber(100 / worth.examples, 2)} pt.`}
        {partial && " A subset picked by these scores tends to do worse on new examples than it does here."}
      </p>
    </Card>
  );
}
