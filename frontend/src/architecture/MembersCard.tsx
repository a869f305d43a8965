import type { Ensemble, Experiment, Weight } from "../api/types";
import { showCurvesOf } from "../epochs/state";
import type { Table } from "../export/csv";
import { formatParams, MISSING } from "../text/format";
import { shortenerOf } from "../text/names";
import { Button } from "../ui/controls";
import { Card } from "../ui/layout";
import { Name } from "../ui/Name";
import { Bar, Swatch } from "../ui/Swatch";
import { INK, memberColor } from "../ui/theme";
import { revealed } from "./state";
import { largestMagnitude, WeightView, weightValues } from "./WeightView";

function membersTable({ members, bias }: Ensemble): Table {
  const cell = (weight: Weight | null) => (Array.isArray(weight) ? JSON.stringify(weight) : weight);
  return {
    header: ["member", "iteration", "params", "at_least", "mixture_weight"],
    rows: [
      ...members.map((member) => [
        member.name,
        member.iteration,
        member.params,
        member.at_least,
        cell(member.mixture_weight),
      ]),
      ...(bias === null ? [] : [["(bias)", null, null, null, cell(bias)]]),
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
  const largest = Math.max(1, ...members.map((member) => member.params ?? 0));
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
              <th class="number">Parameters</th>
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
                  <td class="number">
                    {member.params === null ? "not logged" : formatParams(member.params, member.at_least)}
                  </td>
                  <td class="bar-cell">
                    {member.params !== null && <Bar share={member.params / largest} color={color} />}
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
                <th scope="row" colSpan={grown ? 4 : 3} class="muted">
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
