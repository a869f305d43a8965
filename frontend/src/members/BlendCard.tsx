import type { Blend, Worth } from "../api/wire/members";
import { save } from "../export/download";
import { plural } from "../text/format";
import { shortenerOf } from "../text/names";
import { Button } from "../ui/controls";
import { Card, Scroller } from "../ui/layout";
import { Name } from "../ui/Name";
import { Bar } from "../ui/Swatch";
import { memberColor } from "../ui/theme";
import { GainCells, reachOf } from "./Gain";
import { formatScore, METRIC_NAMES, METRIC_TITLES } from "./scores";

/** Less than this shows as 0.0%. */
const SMALLEST_WEIGHT = 0.0005;

function saveWeights({ run, metric, members }: Worth, { weights, score, fitted_to }: Blend): void {
  const byName = Object.fromEntries(members.map(({ name }, index) => [name, weights[index]]));
  const text = JSON.stringify({ ensemble: run, metric, score, fitted_to, weights: byName }, null, 2);
  save(new Blob([`${text}\n`], { type: "application/json" }), `Weights of ${run}`, "json");
}

function Weights({ worth, blend }: { worth: Worth; blend: Blend }) {
  const all = worth.members.map(({ name }, index) => ({ name, index, weight: blend.weights[index] ?? 0 }));
  const used = all.filter(({ weight }) => weight >= SMALLEST_WEIGHT).sort((a, b) => b.weight - a.weight);
  const unused = all.filter(({ weight }) => weight < SMALLEST_WEIGHT).map(({ name }) => name);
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
              <td class="number">{(100 * weight).toFixed(1)}%</td>
              <td>
                <Bar share={weight / (used[0]?.weight ?? 1)} color={memberColor(index)} />
              </td>
            </tr>
          ))}
          {unused.length > 0 && (
            <tr class="muted">
              <th scope="row" title={unused.join(", ")}>
                {unused.length === 1 ? unused[0] : plural(unused.length, "other")}
              </th>
              <td class="number">0.0%</td>
              <td />
            </tr>
          )}
        </tbody>
      </table>
    </Scroller>
  );
}

export function BlendCard({ worth, blend }: { worth: Worth; blend: Blend }) {
  const { metric, members } = worth;
  const best = members.find(({ name }) => name === worth.best_member);
  const rivals = [
    ["Plain mean", blend.mean_score, blend.over_mean, blend.over_mean_interval],
    [`Best member, ${best?.name}`, best?.alone, blend.over_best, blend.over_best_interval],
  ] as const;
  const reach = reachOf(rivals.map((rival) => rival[3]));
  const table = () => ({
    header: ["member", "weight"],
    rows: members.map(({ name }, index) => [name, blend.weights[index]]),
  });
  return (
    <Card
      title="Blend"
      subtitle="fitted weights, scored on examples that did not choose them"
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
                <th scope="row">Fitted blend</th>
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
            </tbody>
          </table>
        </Scroller>
        <Weights worth={worth} blend={blend} />
      </div>
      <p class="card-text muted fine-print">
        {blend.fitted_to === metric
          ? `The weights minimise the ${METRIC_NAMES[metric]} on all examples.`
          : `The weights are the best by ${METRIC_NAMES[metric]} among those of least log loss, even means of the best members, and mixes of the two.`}{" "}
        For the score, each of {blend.folds} folds is predicted with weights fitted on the others.
      </p>
    </Card>
  );
}
