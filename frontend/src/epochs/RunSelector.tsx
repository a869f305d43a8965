import { useState } from "preact/hooks";
import type { Experiment } from "../api/types";
import { groupBy } from "../collections";
import { experimentColor, selectOnly, setSelected } from "../state/selection";
import { plural } from "../text/format";
import { matcher } from "../text/match";
import { Button, bind, IconButton, Search } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { SidebarSection } from "../ui/layout";
import { Name } from "../ui/Name";
import { highlighting } from "../ui/Swatch";
import { explained, runFilter } from "./state";

const FIRST_ROWS = 60;

interface Props {
  experiments: Experiment[];
  selected: Map<string, Experiment>;
}

function Row({ experiment, experiments, selected, nested }: Props & { experiment: Experiment; nested?: boolean }) {
  const { name, parent, runs } = experiment;
  return (
    <div class={nested ? "run nested" : "run"} {...highlighting(name)}>
      <label title={runs.join("\n")}>
        <input
          type="checkbox"
          aria-label={name}
          style={{ "--mark": experimentColor(name) }}
          checked={selected.has(name)}
          onChange={(event) => setSelected(experiments, [name], event.currentTarget.checked)}
        />
        <Name name={nested && name.startsWith(`${parent}/`) ? name.slice(`${parent}/`.length) : name} />
      </label>
      <span class="run-actions">
        <IconButton icon="info" label={`How ${name} was read`} onClick={() => bind(explained).onChange(name)} />
        <Button label={`Show only ${name}`} onClick={() => selectOnly([name])}>
          only
        </Button>
      </span>
    </div>
  );
}

export function RunSelector(props: Props) {
  const { experiments, selected } = props;
  const [opened, setOpened] = useState(new Map<string, boolean>());
  const [showAll, setShowAll] = useState(false);
  const matches = matcher(runFilter.value);
  const matching = experiments.filter(({ name }) => matches(name));
  // A filter flattens the list, so that it never hides a match inside a closed search.
  const listable = new Set(experiments.map(({ name }) => name));
  const partsOf = groupBy(matching, ({ parent }) =>
    !runFilter.value && parent !== null && listable.has(parent) ? parent : null,
  );
  const top = partsOf.get(null) ?? [];
  const listed = showAll
    ? top
    : top.filter(({ name }, index) => index < FIRST_ROWS || (selected.size < FIRST_ROWS && selected.has(name)));
  const names = (list: Experiment[]) => list.map(({ name }) => name);
  const actions = (
    <span>
      <Button label="Show all listed runs" onClick={() => setSelected(experiments, names(top), true)}>
        All
      </Button>
      <Button label="Show none of the listed runs" onClick={() => setSelected(experiments, names(matching), false)}>
        None
      </Button>
    </span>
  );
  return (
    <SidebarSection title="Runs" aside={actions} grow>
      <Search label="Filter runs" {...bind(runFilter)} />
      <ul class="run-list">
        {listed.map((experiment) => {
          const parts = partsOf.get(experiment.name) ?? [];
          const open = opened.get(experiment.name) ?? parts.some(({ name }) => selected.has(name));
          return (
            <li key={experiment.name}>
              <Row experiment={experiment} {...props} />
              {parts.length > 0 && (
                <button
                  type="button"
                  class="quiet parts"
                  aria-expanded={open}
                  onClick={() => setOpened(new Map(opened).set(experiment.name, !open))}
                >
                  <Icon name="next" />
                  {plural(parts.length, "part")} of the search
                </button>
              )}
              {open && parts.map((part) => <Row key={part.name} experiment={part} nested {...props} />)}
            </li>
          );
        })}
        {top.length === 0 && <li class="muted">No run matches.</li>}
        {listed.length < top.length && (
          <li>
            <Button look="link" onClick={() => setShowAll(true)}>
              List the other {top.length - listed.length}
            </Button>
          </li>
        )}
      </ul>
    </SidebarSection>
  );
}
