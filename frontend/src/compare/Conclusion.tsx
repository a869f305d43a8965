import { isLive, readSweeps } from "../state/data";
import { shortenerOf } from "../text/names";
import { CopyButton } from "../ui/CopyButton";
import { Card } from "../ui/layout";
import { Pending } from "../ui/states";
import { WithCode } from "../ui/WithCode";
import type { Ranking } from "./ranking";
import * as state from "./state";
import { conditionText } from "./where";

/** The server's paragraph. `everyone` is the ranking before any filter, and `shown` after. */
export function Conclusion({ everyone, shown }: { everyone: Ranking; shown: Ranking }) {
  const { metric, split, goal } = everyone;
  const where = state.conditions.value.map(conditionText);
  const isFiltered = shown.entries.length < everyone.entries.length;
  if (everyone.conclusion.length === 0) return null;
  // The server can follow conditions on hyperparameters, but none of the page's other filters.
  if (isFiltered && (state.filter.value || state.scoreRange.value || !isLive())) {
    return <p class="full-row muted">The conclusion is of all runs, so it is hidden while a filter leaves some out.</p>;
  }
  const { data, error } = isFiltered ? readSweeps({ metric, on: split, goal, where }) : { data: everyone, error: "" };
  if (data?.conclusion.length === 0) return null;
  const text = data?.conclusion.join(" ");
  const scope = [
    isFiltered && `of the runs where ${where.join(", ")}`,
    state.groupBy.value !== "seed" && "by repeats, and not by the groups that you chose",
  ];
  const short = shortenerOf(everyone.entries.map(({ experiment }) => experiment.group));
  return (
    <Card
      title="Conclusion"
      subtitle={scope.filter(Boolean).join("; ")}
      class="full-row"
      actions={text && <CopyButton label="Copy the conclusion" text={text} />}
    >
      {text ? (
        <p class="card-text conclusion">
          <WithCode text={text} short={short} />
        </p>
      ) : (
        <Pending error={error} height={48} />
      )}
    </Card>
  );
}
