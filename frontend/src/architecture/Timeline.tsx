import type { Iteration } from "../api/types";
import type { Table } from "../export/csv";
import { formatCount, formatNumber } from "../text/format";
import { Button } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { Card } from "../ui/layout";
import { iteration as chosen } from "./state";

function growthTable(iterations: Iteration[]): Table {
  return {
    header: ["iteration", "candidate", "loss", "winner", "decided", "grew", "ensemble_params"],
    rows: iterations.flatMap(({ iteration, candidates, losses, winner, decided, grew, params }) =>
      candidates.map((name, index) => [iteration, name, losses[index], name === winner, decided, grew, params]),
    ),
  };
}

function outcome({ decided, grew }: Iteration): string | null {
  if (!decided) return "undecided";
  return grew === null ? null : grew ? "grew" : "did not grow";
}

/** AdaNet ends each candidate's name with its strategy and ensembler. Where all agree, that says nothing. */
function sharedEnding(iterations: Iteration[]): string {
  const names = iterations.flatMap(({ candidates }) => candidates);
  const endings = [/_(grow|solo|all)_(complexity_regularized|mean)$/, /_(complexity_regularized|mean)$/].map(
    (pattern) => pattern.exec(names[0] ?? "")?.[0],
  );
  return endings.find((ending) => ending && names.every((name) => name.endsWith(ending))) ?? "";
}

function Stage({
  stage,
  ending,
  selected,
  onClick,
}: {
  stage: Iteration;
  ending: string;
  selected: boolean;
  onClick(): void;
}) {
  const { iteration, candidates, losses, winner, decided, grew, params, last_step: lastStep } = stage;
  const facts = [
    params !== null && `${formatCount(params)} parameters`,
    lastStep !== null && `to step ${formatCount(lastStep)}`,
  ];
  const winningLoss = losses[candidates.indexOf(winner ?? "")];
  const upset = winningLoss != null && losses.some((loss) => loss !== null && loss < winningLoss);
  return (
    <button type="button" class="stage" aria-pressed={selected} onClick={onClick}>
      <span class="stage-title">
        <b>Iteration {iteration}</b>
        {outcome(stage) && <span class={decided && grew ? "badge good" : "badge"}>{outcome(stage)}</span>}
      </span>
      {candidates.map((name, index) => (
        <span key={index} class={name === winner ? "candidate winner" : "candidate"}>
          <span class="twisty">{name === winner && <Icon name={decided ? "check" : "next"} />}</span>
          <span class="candidate-name" title={name}>
            {name.slice(0, name.length - ending.length)}
            {name === winner && <span class="offscreen">{decided ? " (winner)" : " (leading)"}</span>}
          </span>
          <span class="number">{formatNumber(losses[index])}</span>
        </span>
      ))}
      {upset && <small class="muted">Not the lowest loss shown: force_grow or an evaluator can decide.</small>}
      <span class="muted stage-facts">{facts.filter(Boolean).join(" · ")}</span>
    </button>
  );
}

export function Timeline({ run, iterations, shown }: { run: string; iterations: Iteration[]; shown: number | null }) {
  const ending = sharedEnding(iterations);
  const pick = (value: number | null) => () => {
    chosen.value = value;
  };
  return (
    <Card
      title="Growth"
      subtitle="each candidate's AdaNet loss; pick an iteration to see the ensemble as it was"
      download={{ title: `Growth of ${run}`, table: () => growthTable(iterations) }}
      actions={shown !== null && <Button onClick={pick(null)}>Back to the latest</Button>}
    >
      <ol class="timeline">
        {iterations.map((stage) => (
          <li key={stage.iteration}>
            <Stage
              stage={stage}
              ending={ending}
              selected={stage.iteration === shown}
              onClick={pick(stage.iteration === shown ? null : stage.iteration)}
            />
          </li>
        ))}
      </ol>
    </Card>
  );
}
