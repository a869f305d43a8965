import type { MemberRequest } from "../api/backend";
import type { MemberWorth, Subset, Worth } from "../api/wire/members";
import { toggled } from "../collections";
import type { Table } from "../export/csv";
import { isLive, readMemberSubset } from "../state/data";
import { formatCount, formatNumber, formatParams } from "../text/format";
import { shortenerOf } from "../text/names";
import { Button } from "../ui/controls";
import { Card, Scroller } from "../ui/layout";
import { Name } from "../ui/Name";
import { Swatch } from "../ui/Swatch";
import { Failure } from "../ui/states";
import { memberColor } from "../ui/theme";
import { GainCells, reachOf } from "./Gain";
import { formatChange, formatScore, METRIC_TITLES } from "./scores";
import { leftOut } from "./state";

const FIELDS = [
  "name",
  "weight",
  "params",
  "alone",
  "without",
  "blend_without",
  "adds",
  "log_loss",
  "calibration_error",
  "suspect",
  "multiply_adds",
  "leaves",
] as const;

const worthTable = ({ members }: Worth): Table => ({
  header: [...FIELDS, "adds_low", "adds_high"],
  rows: members.map((member) => [
    ...FIELDS.map((field) => member[field]),
    member.adds_interval?.low,
    member.adds_interval?.high,
  ]),
});

const hasWeights = ({ members }: Worth) => members.some(({ weight }) => weight !== members[0]?.weight);
const hasSizes = ({ members }: Worth) => members.some(({ params }) => params !== null);
const COSTS = [
  ["Multiply-adds", "multiply_adds"],
  ["Leaves", "leaves"],
] as const;
const costsOf = ({ members }: Worth) => COSTS.filter(([, key]) => members.some((member) => member[key] !== null));

/** The cells at the end of a classifier's row. */
function ProbabilityCells({ worth, of }: { worth: Worth; of?: Omit<Subset, "score" | "params"> | null }) {
  if (worth.task !== "classification") return null;
  return (
    <>
      {worth.metric !== "log_loss" && <td class="number">{formatNumber(of?.log_loss)}</td>}
      <td class="number">{formatNumber(of?.calibration_error, 3)}</td>
    </>
  );
}

function TotalRow({ label, worth, subset }: { label: string; worth: Worth; subset?: Subset | null }) {
  const all = worth.mixture ?? worth;
  const change = subset !== all && subset?.score != null && all.score !== null ? subset.score - all.score : null;
  return (
    <tr class="total-row">
      <th scope="row" colSpan={hasWeights(worth) ? 2 : 1}>
        {label}
      </th>
      {hasSizes(worth) && <td class="number">{formatParams(subset?.params)}</td>}
      {costsOf(worth).map(([title]) => (
        <td key={title} />
      ))}
      <td class="number strong">{formatScore(worth.metric, subset?.score)}</td>
      <td class="muted" colSpan={3}>
        {change !== null && `${formatChange(worth.metric, change)} against all`}
      </td>
      <ProbabilityCells worth={worth} of={subset} />
    </tr>
  );
}

export function WorthCard({ worth, request, moment }: { worth: Worth; request: MemberRequest; moment: number }) {
  const { members, metric } = worth;
  const ticks = members.map(({ name }) => isLive() || !leftOut.value.includes(name));
  const count = ticks.filter(Boolean).length;
  const partial = count < members.length;
  const { data: subset, error } = partial
    ? readMemberSubset(request, moment, ticks.map(Number).join(""))
    : { data: worth, error: undefined };
  const leaveOut = (names: string[]) => {
    leftOut.value = names;
  };
  const costs = costsOf(worth);
  const reach = reachOf(members.map((member) => member.adds_interval));
  const titles = (...texts: (string | false)[]) =>
    texts.filter(Boolean).map((text) => (
      <th key={text} class="number">
        {text}
      </th>
    ));
  const short = shortenerOf(members.map(({ name }) => name));
  const label = ({ name, suspect }: MemberWorth) => (
    <>
      <Name name={name} short={short} />
      {suspect && <span class="suspect">suspect: {suspect}</span>}
    </>
  );
  return (
    <Card
      title="Each member's worth"
      subtitle={isLive() ? "alone, and to the others" : "untick members to score the mean of the rest"}
      download={{ title: `Members of ${worth.run}`, table: () => worthTable(worth) }}
      actions={partial && <Button onClick={() => leaveOut([])}>Tick all</Button>}
    >
      <Scroller label="Members' scores" class="worth-scroller">
        <table class="data worth">
          <thead>
            <tr>
              <th>Member</th>
              {titles(
                hasWeights(worth) && "Weight",
                hasSizes(worth) && "Parameters",
                ...costs.map(([title]) => title),
                `${METRIC_TITLES[metric]} alone`,
                worth.blend ? "Blend without it" : "Ensemble without it",
                "Adds",
              )}
              <th>95% interval</th>
              {worth.task === "classification" && titles(metric !== "log_loss" && "Log loss", "Calibration error")}
            </tr>
          </thead>
          <tbody>
            {members.map((member, index) => (
              <tr key={member.name}>
                <th scope="row">
                  {isLive() ? (
                    <span class="member-name" title={member.file ?? undefined}>
                      <Swatch color={memberColor(index)} />
                      {label(member)}
                    </span>
                  ) : (
                    <label class="checkbox" title={member.file ?? undefined}>
                      <input
                        type="checkbox"
                        aria-label={member.name}
                        style={{ "--mark": memberColor(index) }}
                        checked={ticks[index]}
                        onChange={() => leaveOut(toggled(leftOut.value, member.name))}
                      />
                      {label(member)}
                    </label>
                  )}
                </th>
                {hasWeights(worth) && <td class="number">{formatNumber(member.weight, 3)}</td>}
                {hasSizes(worth) && <td class="number">{formatParams(member.params)}</td>}
                {costs.map(([title, key]) => (
                  <td key={title} class="number">
                    {formatCount(member[key])}
                  </td>
                ))}
                <td class="number">{formatScore(metric, member.alone)}</td>
                <td class="number">{formatScore(metric, worth.blend ? member.blend_without : member.without)}</td>
                <GainCells metric={metric} gain={member.adds} interval={member.adds_interval} reach={reach} />
                <ProbabilityCells worth={worth} of={member} />
              </tr>
            ))}
          </tbody>
          <tbody aria-live="polite">
            <TotalRow
              label={worth.blend ? "All together, unfitted" : "All together"}
              worth={worth}
              subset={worth.mixture ?? worth}
            />
            {worth.mixture && <TotalRow label="Its own output" worth={worth} subset={worth} />}
            {partial && <TotalRow label={`The ${count} ticked`} worth={worth} subset={subset} />}
          </tbody>
        </table>
      </Scroller>
      <Failure error={error} />
      <p class="card-text muted fine-print">
        {subset === null && "This report does not hold that subset's score; open the logs in TensorBoard. "}
        “Adds” is how much better the{" "}
        {worth.blend
          ? "cross-fitted blend is than one fitted without the member"
          : "ensemble is with the member than without it"}
        . It has a colour where its interval leaves out 0, which chance alone does for one member in twenty.
        {metric === "accuracy" && ` One example is ${formatNumber(100 / worth.examples, 2)} pt.`}
        {partial && " A subset picked by these scores tends to do worse on new examples than it does here."}
      </p>
    </Card>
  );
}
