import { signal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import type { Experiment } from "../api/types";
import { groupBy } from "../collections";
import { progressOf, StatusMark, statusText, tally } from "../runs/Status";
import { type Branch, runTree, type TreeNode } from "../runs/tree";
import { experimentColor, selectOnly, setSelected } from "../state/selection";
import { formatCount, plural } from "../text/format";
import { runMatcher, shortener, shortName } from "../text/names";
import { Button, bind, IconButton, Search } from "../ui/controls";
import { Icon } from "../ui/Icon";
import { SidebarSection } from "../ui/layout";
import { Name } from "../ui/Name";
import { highlighting } from "../ui/Swatch";
import { explained, runFilter } from "./state";

const FIRST_ROWS = 60;
/** So few runs are all listed at first. Of more, a branch is open if the selection is mostly there. */
const FEW_RUNS = 24;

/** What the user has opened or closed. It outlasts a visit to another view. */
const opened = signal(new Map<string, boolean>());
/** A branch does not close under the pointer when its last run is unticked. */
const openedBySelection = new Set<string>();

const setOpen = (id: string, open: boolean) => bind(opened).onChange(new Map(opened.value).set(id, open));

function isOpen(id: string, byDefault: boolean): boolean {
  if (byDefault) openedBySelection.add(id);
  return opened.value.get(id) ?? openedBySelection.has(id);
}

interface Props {
  experiments: Experiment[];
  selected: Map<string, Experiment>;
}

interface Listing extends Props {
  /** By search, its candidates and subnetworks. */
  partsOf: Map<string | null, Experiment[]>;
}

const namesOf = (runs: Experiment[]) => runs.map(({ name }) => name);

function Row(props: Props & { experiment: Experiment; label: string; nested?: boolean }) {
  const { experiment, label, experiments, selected, nested } = props;
  const { name, runs, status } = experiment;
  return (
    <div class={nested ? "run nested" : "run"} {...highlighting(name)}>
      <label title={[...runs, statusText(experiment)].filter(Boolean).join("\n")}>
        <input
          type="checkbox"
          aria-label={name}
          style={{ "--mark": experimentColor(name) }}
          checked={selected.has(name)}
          onChange={(event) => setSelected(experiments, [name], event.currentTarget.checked)}
        />
        <span>
          <Name name={name} short={() => label} />
          {progressOf(experiment) && <small class="muted">{statusText(experiment)}</small>}
          {experiment.behind && <small class="muted">{experiment.behind}</small>}
        </span>
        <span class="run-facts">{status && <StatusMark status={status} label={statusText(experiment)} />}</span>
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

function RunWithParts({ experiment, label, ...listing }: Listing & { experiment: Experiment; label: string }) {
  const parts = listing.partsOf.get(experiment.name) ?? [];
  const id = `parts of ${experiment.name}`;
  const open = isOpen(
    id,
    parts.some(({ name }) => listing.selected.has(name)),
  );
  const labelOf = ({ name, parent }: Experiment) =>
    name.startsWith(`${parent}/`) ? name.slice(`${parent}/`.length) : shortName(name);
  return (
    <li>
      <Row {...{ experiment, label, ...listing }} />
      {parts.length > 0 && (
        <button type="button" class="quiet parts" aria-expanded={open} onClick={() => setOpen(id, !open)}>
          <Icon name="next" />
          {plural(parts.length, "part")} of the search
        </button>
      )}
      {open && parts.map((part) => <Row key={part.name} experiment={part} label={labelOf(part)} nested {...listing} />)}
    </li>
  );
}

function Folder({ branch, label, ...listing }: Listing & { branch: Branch; label: string }) {
  const { experiments, selected } = listing;
  const { id, runs, children } = branch;
  const ticked = runs.filter(({ name }) => selected.has(name)).length;
  const holdsSelection = ticked === selected.size || selected.size <= 2;
  const isSmall = experiments.length <= FEW_RUNS;
  const open = isOpen(id, isSmall || runs.length === experiments.length || (ticked > 0 && holdsSelection));
  const marks = open ? [] : tally(runs).filter(([status]) => status !== "finished");
  return (
    <li>
      <div class="run folder">
        <button
          type="button"
          aria-label={`Runs in ${branch.label}`}
          aria-expanded={open}
          onClick={() => setOpen(id, !open)}
        >
          <Icon name="next" />
        </button>
        <label>
          <input
            type="checkbox"
            aria-label={`All of ${branch.label}`}
            style={{ "--mark": "var(--muted)" }}
            checked={ticked === runs.length}
            indeterminate={ticked > 0 && ticked < runs.length}
            onChange={(event) => setSelected(experiments, namesOf(runs), event.currentTarget.checked)}
          />
          <Name name={branch.label} short={() => label} />
          <span class="run-facts">
            {marks.map(([status, count]) => (
              <StatusMark key={status} status={status} label={`${formatCount(count)} ${status}`} />
            ))}
            {ticked > 0 && ticked < runs.length && `${formatCount(ticked)} of `}
            {formatCount(runs.length)}
          </span>
        </label>
        <span class="run-actions">
          <Button label={`Show only the runs in ${branch.label}`} onClick={() => selectOnly(namesOf(runs))}>
            only
          </Button>
        </span>
      </div>
      {open && (
        <ul>
          <Nodes nodes={children} id={id} {...listing} />
        </ul>
      )}
    </li>
  );
}

function Nodes({ nodes, id, ...listing }: Listing & { nodes: TreeNode[]; id: string }) {
  const { selected } = listing;
  const short = useMemo(() => shortener(nodes.map(({ label }) => label)), [nodes]);
  const holdsSelected = (node: TreeNode) =>
    selected.size < FIRST_ROWS &&
    ("runs" in node ? node.runs : [node.experiment]).some(({ name }) => selected.has(name));
  const rest = `the rest of ${id}`;
  const listed = isOpen(rest, false) ? nodes : nodes.filter((node, index) => index < FIRST_ROWS || holdsSelected(node));
  return (
    <>
      {listed.map((node) =>
        "runs" in node ? (
          <Folder key={node.id} branch={node} label={short(node.label)} {...listing} />
        ) : (
          <RunWithParts
            key={node.experiment.name}
            experiment={node.experiment}
            label={short(node.label)}
            {...listing}
          />
        ),
      )}
      {listed.length < nodes.length && (
        <li>
          <Button look="link" onClick={() => setOpen(rest, true)}>
            List the other {nodes.length - listed.length}
          </Button>
        </li>
      )}
    </>
  );
}

export function RunSelector({ experiments, selected }: Props) {
  const filter = runFilter.value;
  const { matching, partsOf, top, nodes } = useMemo(() => {
    const matches = runMatcher(filter);
    const matching = experiments.filter(({ name }) => matches(name));
    // A filter flattens the list, so that it never hides a match inside something closed.
    const listable = new Set(filter ? [] : namesOf(experiments));
    const partsOf = groupBy(matching, ({ parent }) => (parent !== null && listable.has(parent) ? parent : null));
    const top = partsOf.get(null) ?? [];
    const nodes = filter ? top.map((experiment) => ({ experiment, label: shortName(experiment.name) })) : runTree(top);
    return { matching, partsOf, top, nodes };
  }, [experiments, filter]);
  const actions = (
    <span>
      <Button label="Show all listed runs" onClick={() => setSelected(experiments, namesOf(top), true)}>
        All
      </Button>
      <Button label="Show none of the listed runs" onClick={() => setSelected(experiments, namesOf(matching), false)}>
        None
      </Button>
    </span>
  );
  return (
    <SidebarSection title="Runs" aside={actions} grow>
      <Search label="Filter runs" {...bind(runFilter)} />
      <ul class={nodes.some((node) => "runs" in node) ? "run-list tree" : "run-list"}>
        <Nodes id="" {...{ nodes, experiments, selected, partsOf }} />
        {top.length === 0 && <li class="muted">No run matches.</li>}
      </ul>
    </SidebarSection>
  );
}
