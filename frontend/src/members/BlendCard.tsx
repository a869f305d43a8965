import type { MemberRequest } from "../api/backend";
import type { Blend, Method, Worth } from "../api/wire/members";
import { save } from "../export/download";
import { isLive } from "../state/data";
import { formatNumber, plural } from "../text/format";
import { shortenerOf } from "../text/names";
import { Button } from "../ui/controls";
import { Card, Scroller } from "../ui/layout";
import { Name } from "../ui/Name";
import { Bar } from "../ui/Swatch";
import { memberColor } from "../ui/theme";
import { BlendDownloads } from "./BlendDownloads";
import { GainCells, reachOf } from "./Gain";
import { formatScore, METHOD_TITLES, METRIC_TITLES } from "./scores";

/** Less than this shows as 0.000. */
const SMALLEST_WEIGHT = 0.0005;

const HOW: Record<Method, string> = {
  stack:
    "The stack is a weighted sum of the members' log-probabilities, with a bias for each class, shrunk towards equal weights.",
  weights: "The weights are not negative and sum to one.",
  logits: "The members' log-probabilities are averaged, with weights that are not negative and sum to one.",
  ranks: "Each member's scores are replaced by their ranks, which are averaged. The result is no probability.",
};
const STACK_OF_NUMBERS = "The stack is a weighted sum of the members with an intercept, shrunk towards equal weights.";

function saveWeights({ run, metric, members }: Worth, blend: Blend): void {
  const byName = (values: number[]) => Object.fromEntries(members.map(({ name }, index) => [name, values[index]]));
  const { method, score, score_on_fit, fitted_to, intercepts, threshold } = blend;
  const fitted = { coefficients: byName(blend.coefficients), intercepts, threshold, weights: byName(blend.weights) };
  const text = JSON.stringify({ ensemble: run, metric, method, score, score_on_fit, fitted_to, ...fitted }, null, 2);
  save(new Blob([`${text}\n`], { type: "application/json" }), `Weights of ${run}`, "json");
}

function Weights({ worth, blend }: { worth: Worth; blend: Blend }) {
  const all = worth.members.map(({ name }, index) => ({ name, index, weight: blend.coefficients[index] ?? 0 }));
  const used = all.filter(({ weight }) => Math.abs(weight) >= SMALLEST_WEIGHT).sort((a, b) => b.weight - a.weight);
  const unused = all.filter((one) => !used.includes(one)).map(({ name }) => name);
  const largest = Math.max(...used.map(({ weight }) => Math.abs(weight)));
  const short = shortenerOf(all.map(({ name }) => name));
  return (
    <Scroller label="Fitted weights" class="weights-scroller">
      <table class="data weights">
        <thead>
          <tr>
            <th>Member</th>
            <th class="number">Fitted weight</th>
            <td />
          </tr>
        </thead>
        <tbody>
          {used.map(({ name, index, weight }) => (
            <tr key={name}>
              <th scope="row" title={name}>
                <Name name={name} short={short} />
              </th>
              <td class="number">{weight.toFixed(3)}</td>
              <td>
                <Bar share={Math.abs(weight) / largest} color={memberColor(index)} />
              </td>
            </tr>
          ))}
          {unused.length > 0 && (
            <tr class="muted">
              <th scope="row" title={unused.join(", ")}>
                {unused.length === 1 ? unused[0] : plural(unused.length, "other")}
              </th>
              <td class="number">0.000</td>
              <td />
            </tr>
          )}
        </tbody>
      </table>
    </Scroller>
  );
}

export function BlendCard({ worth, blend, request }: { worth: Worth; blend: Blend; request: MemberRequest }) {
  const { metric, members } = worth;
  const best = members.find(({ name }) => name === blend.best_member);
  const rivals = [
    ["Plain mean", blend.mean_score, blend.over_mean, blend.over_mean_interval],
    [`Best member, ${best?.name}`, best?.alone, blend.over_best, blend.over_best_interval],
  ] as const;
  const reach = reachOf(rivals.map((rival) => rival[3]));
  const table = () => ({
    header: ["member", "coefficient", "weight"],
    rows: members.map(({ name }, index) => [name, blend.coefficients[index], blend.weights[index]]),
  });
  return (
    <Card
      title="Blend"
      subtitle={METHOD_TITLES[blend.method].toLowerCase()}
      download={{ title: `Weights of ${worth.run}`, table }}
      actions={<Button onClick={() => saveWeights(worth, blend)}>Weights as JSON</Button>}
    >
      <p class="card-text">
        <strong>{blend.summary}.</strong>
      </p>
      <div class="blend">
        <Scroller label="The blend against its rivals">
          <table class="data worth">
            <thead>
              <tr>
                <th>Prediction</th>
                <th class="number">{METRIC_TITLES[metric]}</th>
                <th class="number">Blend's gain</th>
                <th>95% interval</th>
              </tr>
            </thead>
            <tbody>
              <tr class="total-row">
                <th scope="row">Blend, cross-fitted</th>
                <td class="number strong">{formatScore(metric, blend.score)}</td>
                <td colSpan={2} />
              </tr>
              {rivals.map(([label, score, gain, interval]) => (
                <tr key={label}>
                  <th scope="row" title={label}>
                    {label}
                  </th>
                  <td class="number">{formatScore(metric, score)}</td>
                  <GainCells {...{ metric, gain, interval, reach }} />
                </tr>
              ))}
              <tr class="muted">
                <th scope="row">Blend, on the rows it was fitted on</th>
                <td class="number">{formatScore(metric, blend.score_on_fit)}</td>
                <td colSpan={2} />
              </tr>
            </tbody>
          </table>
        </Scroller>
        <Weights worth={worth} blend={blend} />
      </div>
      {isLive() && members.some(({ file }) => file) && <BlendDownloads worth={worth} request={request} />}
      <p class="card-text muted fine-print">
        {blend.method === "stack" && worth.task === "regression" ? STACK_OF_NUMBERS : HOW[blend.method]}{" "}
        {blend.threshold !== null && `The second class is predicted above ${formatNumber(blend.threshold, 3)}. `}
        For the cross-fitted score, each of {blend.folds} folds is predicted by a blend that was fitted on the others.
        Expect that score on new examples.
      </p>
    </Card>
  );
}
