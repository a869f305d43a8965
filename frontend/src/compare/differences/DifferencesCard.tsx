import { useMemo, useState } from "preact/hooks";
import { toggled } from "../../collections";
import type { Table } from "../../export/csv";
import { readEnsemble } from "../../state/data";
import { experimentColor } from "../../state/selection";
import { Button, bind, Checkbox, IconButton, Select } from "../../ui/controls";
import { Card, Scroller } from "../../ui/layout";
import { Name } from "../../ui/Name";
import { Swatch } from "../../ui/Swatch";
import { Pending } from "../../ui/states";
import type { Entry } from "../ranking";
import * as state from "../state";
import { architectureSection } from "./layers";
import { type Change, type DiffCell, type DiffRow, type DiffSection, differs } from "./model";
import { hparamsSection, optimizersSection } from "./settings";

const FIRST_ROWS = 60;
const SIGNS: Partial<Record<Change, string>> = { added: "+", removed: "−", changed: "Δ" };

function differenceTable(names: string[], sections: DiffSection[]): Table {
  const text = ({ text, change }: DiffCell) =>
    change === "same" ? text : change === "unknown" ? "(not logged)" : `(${change}) ${text ?? ""}`.trim();
  return {
    header: ["section", "item", ...names],
    rows: sections.flatMap(({ title, rows }) => rows.map(({ label, cells }) => [title, label, ...cells.map(text)])),
  };
}

function Cell({ cell: { text, name, change }, label }: { cell: DiffCell; label: string }) {
  return (
    <td class={`wrapping ${change}`}>
      <span class="sign" role="img" aria-label={change}>
        {SIGNS[change]}
      </span>
      {name && name !== label && <span class="muted">{name}: </span>}
      {text ?? { unknown: "not logged", removed: "removed" }[change as string]}
    </td>
  );
}

/** Keeps the members that hold a difference, so that each layer stays under its own. */
function withoutEqualRows(rows: DiffRow[]): DiffRow[] {
  const kept = rows.filter((row) => row.heading || differs(row));
  return kept.filter((row, index) => differs(row) || (kept[index + 1] && !kept[index + 1]?.heading));
}

function Section({ section, columns }: { section: DiffSection; columns: number }) {
  const [showAll, setShowAll] = useState(false);
  const rows = state.onlyDifferences.value ? withoutEqualRows(section.rows) : section.rows;
  return (
    <tbody>
      <tr class="section-row">
        <th colSpan={columns + 1} scope="rowgroup">
          {section.title} {!rows.some(differs) && <span class="muted">{section.otherwise}</span>}
          {section.scope && <span class="muted"> {section.scope}</span>}
        </th>
      </tr>
      {(showAll ? rows : rows.slice(0, FIRST_ROWS)).map(({ label, heading, cells }, index) => (
        <tr key={index} class={heading ? "heading-row" : undefined}>
          <th scope="row" class="wrapping">
            {label}
          </th>
          {cells.map((cell, column) => (
            <Cell key={column} cell={cell} label={label} />
          ))}
        </tr>
      ))}
      {!showAll && rows.length > FIRST_ROWS && (
        <tr>
          <td colSpan={columns + 1}>
            <Button look="link" onClick={() => setShowAll(true)}>
              Show all {rows.length} rows
            </Button>
          </td>
        </tr>
      )}
    </tbody>
  );
}

/** `chosen` are shown side by side, and the first is the baseline. */
export function DifferencesCard({ entries, chosen }: { entries: Entry[]; chosen: Entry[] }) {
  const names = chosen.map(({ experiment }) => experiment.name);
  const details = chosen.map(({ ensemble }) => ensemble && readEnsemble(ensemble.run, null));
  const waiting = details.find((detail) => detail && !detail.data);
  const ensembles = details.map((detail) => detail?.data?.ensemble);
  const architecture = useMemo(() => architectureSection(ensembles), [ensembles.length, ...ensembles]);
  const experiments = chosen.map(({ experiment }) => experiment);
  const compiled = details.map((detail) => detail?.data?.compiled);
  const sections = [
    hparamsSection(experiments),
    ...(waiting ? [] : [optimizersSection(experiments, compiled), architecture]),
  ];
  const toggle = (name: string) => {
    state.picked.value = toggled(names, name);
  };
  const others = entries.map(({ experiment }) => experiment.name).filter((name) => !names.includes(name));
  return (
    <Card
      title="Differences"
      subtitle="against the first column: + added, − removed, Δ changed"
      class="full-row"
      download={names.length > 1 ? { title: "Differences", table: () => differenceTable(names, sections) } : undefined}
      actions={
        <>
          <Checkbox label="Hide equal layers" {...bind(state.onlyDifferences)} />
          {others.length > 0 && (
            <Select
              bare
              label="Add a run"
              value=""
              onChange={toggle}
              options={[["", "Add a run…"], ...others.map((name) => [name, name] as const)]}
            />
          )}
        </>
      }
    >
      {names.length < 2 ? (
        <p class="card-text muted">Tick two or more runs in the leaderboard to see them side by side.</p>
      ) : (
        <Scroller label="Differences, side by side">
          <table class="data differences">
            <thead>
              <tr>
                <td />
                {names.map((name) => (
                  <th key={name}>
                    <span class="finding-name">
                      <Swatch color={experimentColor(name)} />
                      <Name name={name} />
                      <IconButton icon="close" label={`Remove ${name}`} onClick={() => toggle(name)} />
                    </span>
                  </th>
                ))}
              </tr>
            </thead>
            {sections.map((section) => (
              <Section key={section.title} section={section} columns={names.length} />
            ))}
          </table>
          {waiting && <Pending error={waiting.error} height={120} />}
        </Scroller>
      )}
    </Card>
  );
}
