import type { Experiment } from "../api/types";
import { setSelected } from "../state/selection";
import { plural } from "../text/format";
import { Button, Segmented } from "../ui/controls";
import { repeatsAmong } from "./repeats";
import * as state from "./state";

/** Only ticked runs are averaged, and the first selection has one of each group, so it offers the rest. */
export function RepeatsChoice({ all, selected }: { all: Experiment[]; selected: Experiment[] }) {
  const [groups, ticked] = [new Set(selected.map(({ group }) => group)), new Set(selected.map(({ name }) => name))];
  const rest = all.filter(({ name, group }) => groups.has(group) && !ticked.has(name)).map(({ name }) => name);
  return (
    <>
      {repeatsAmong(selected).length > 0 && (
        <Segmented
          label="Folds and seeds"
          value={state.drawingOf(selected)}
          onChange={(drawing) => {
            state.repeats.value = drawing;
            state.openedGroups.value = [];
          }}
          options={[
            ["mean", "Mean"],
            ["median", "Median"],
            ["each", "Each"],
          ]}
        />
      )}
      {rest.length > 0 && (
        <p>
          <Button look="link" onClick={() => setSelected(all, rest, true)}>
            Add {plural(rest.length, "more fold or seed", "more folds and seeds")}
          </Button>
        </p>
      )}
    </>
  );
}
