import type { Ensemble, Experiment, Weight } from "../api/types";
import { showCurvesOf } from "../epochs/state";
import type { Table } from "../export/csv";
import { formatCount, MISSING } from "../text/format";
import { shortenerOf } from "../text/names";
import { Button } from "../ui/controls";
import { Card } from "../ui/layout";
import { Name } from "../ui/Name";
import { Bar, Swatch } from "../ui/Swatch";
import { INK, memberColor } from "../ui/theme";
import { barOf, countText } from "./sizes";
import { revealed } from "./state";
import { largestMagnitude, WeightView, weightValues } from "./WeightView";

const COUNTS = [
  ["Multiply-adds", "multiply_adds"],
  ["Trees", "trees"],
  ["Leaves", "leaves"],
] as const;

function membersTable({ members, bias }: Ensemble): Table {
  const cell = (weight: Weight | null) => (Array.isArray(weight) ? JSON.stringify(weight) : weight);
  return {
    header: ["member", "iteration", "params", "at_least", "mixture_weight", "multiply_adds", "trees", "leaves"],
    rows: [
      ...members.map((member) => [
        member.name,
        member.iteration,
        member.params,
        member.at_least,
        cell(member.mixture_weight),
        member.multiply_adds,
        member.trees,
        member.leaves,
      ]),
      ...(bias === null ? [] : [["(bias)", null, null, null, cell(bias), null, null, null]]),
    ],
  };
}

function scaleOf(weights: (Weight | null)[]) {
  return { scale: largestMagnitude(weights), signed: weights.flatMap(weightValues).some((value) => (value ?? 0) < 0) };
}

export function MembersCard({ ensemble, experiments }: { ensemble: Ensemble; experiments: Experiment[] }) {
  const { members, bias } = ensemble;
  const weights = members.map((member) => member.mixture_weight);
  const weighted = bias !== null || weights.some((weight) => weight !== null);
  const weightScale = scaleOf(weights);
  const grown = members.some((member) => member.iteration !== null);
  const sizeOf = barOf(ensemble);
  const largest = Math.max(1, ...members.map(sizeOf));
  const counts = COUNTS.filter(([, key]) => members.some((member) => member[key] !== null));
  const hasParams = !ensemble.trees || members.some(({ params, trees }) => params !== null || trees === null);
  const curves = members.map(
    ({ run }) =>
      experiments.find(({ name }) => name === run) ??
      experiments.find(({ runs }) => run !== null && runs.includes(run)),
  );
  const linked = curves.some(Boolean);
  const short = shortenerOf(members.map(({ name }) => name));
  return (
    <Card title="Members" download={{ title: `Members of ${ensemble.run}`, table: () => membersTable(ensemble) }}>
      <div class="scroller">
        <table class="data members">
          <thead>
            <tr>
              <th>Member</th>
              {grown && <th class="number">Added in iteration</th>}
              {counts.map(([title]) => (
                <th key={title} class="number">
                  {title}
                </th>
              ))}
              {hasParams && <th class="number">Parameters</th>}
              <td />
              {weighted && <th>Mixture weight</th>}
              {linked && <td />}
            </tr>
          </thead>
          <tbody>
            {members.map((member, index) => {
              const color = memberColor(index);
              const own = curves[index];
              const reveal = () => {
                revealed.value = { member: index };
              };
              return (
                <tr key={index}>
                  <th scope="row">
                    <button type="button" class="name-button" title="Show its layers" onClick={reveal}>
                      <Swatch color={color} />
                      <Name name={member.name} short={short} />
                    </button>
                  </th>
                  {grown && <td class="number">{member.iteration ?? MISSING}</td>}
                  {counts.map(([title, key]) => (
                    <td key={title} class="number">
                      {formatCount(member[key])}
                    </td>
                  ))}
                  {hasParams && (
                    <td class="number">{member.params === null && member.trees ? MISSING : countText(member)}</td>
                  )}
                  <td class="bar-cell">
                    {sizeOf(member) > 0 && <Bar share={sizeOf(member) / largest} color={color} />}
                  </td>
                  {weighted && (
                    <td>
                      {member.mixture_weight === null ? (
                        MISSING
                      ) : (
                        <WeightView weight={member.mixture_weight} color={color} {...weightScale} />
                      )}
                    </td>
                  )}
                  {linked && (
                    <td class="number">
                      {own && (
                        <Button look="link" label={`Curves of ${member.name}`} onClick={() => showCurvesOf([own.name])}>
                          Curves
                        </Button>
                      )}
                    </td>
                  )}
                </tr>
              );
            })}
            {bias !== null && (
              <tr>
                <th scope="row" colSpan={counts.length + (grown ? 4 : 3)} class="muted">
                  Bias
                </th>
                <td colSpan={linked ? 2 : 1}>
                  <WeightView weight={bias} color={INK.muted} {...scaleOf([bias])} />
                </td>
              </tr>
            )}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
