import type { Setting } from "../api/types";
import type { LoggedPhase, PhaseSetting, Stop } from "../api/wire/phases";
import type { Table } from "../export/csv";
import { formatCount, formatNumber, MISSING } from "../text/format";
import { Card, Scroller } from "../ui/layout";
import { Note } from "../ui/states";

/** As it would be typed in Python. */
const typed = (value: Setting) =>
  value === null ? "None" : typeof value === "boolean" ? (value ? "True" : "False") : String(value);

const settingsTable = (settings: PhaseSetting[]): Table => ({
  header: ["option", "value", "default", "changed", "backend_name", "backend_value"],
  rows: settings.map((one) => [one.name, one.value, one.default, one.changed, one.backend_name, one.backend_value]),
});

function stretch({ first_step: first, last_step: last }: LoggedPhase): string | null {
  if (first === null) return null;
  return last === null ? `from step ${formatCount(first)}` : `steps ${formatCount(first)} to ${formatCount(last)}`;
}

function Facts({ phase }: { phase: LoggedPhase }) {
  const facts: [string, number | null | undefined, (value: number) => string][] = [
    ["Iterations", phase.stop?.iterations, formatCount],
    ["Evaluations", phase.stop?.evaluations, formatCount],
    ["Last loss", phase.stop?.loss, formatNumber],
    [`Largest ${phase.stop?.projected ? "projected " : ""}gradient`, phase.stop?.largest_gradient, formatNumber],
    ["Ranks", phase.ranks, formatCount],
    ["Batch size of a rank", phase.batch_size, formatCount],
    ["Effective batch size", phase.effective_batch_size, formatCount],
  ];
  const known = facts.flatMap(([label, value, format]) => (value == null ? [] : [[label, format(value)]]));
  if (known.length === 0) return null;
  return (
    <dl class="facts card-text">
      {known.map(([label, text]) => (
        <div key={label}>
          <dt class="muted">{label}</dt>
          <dd>{text}</dd>
        </div>
      ))}
    </dl>
  );
}

function Ending({ phase, stop }: { phase: LoggedPhase; stop: Stop }) {
  return (
    <Note tone={(phase.stop_reason === "gtol" && !stop.remedy) || stop.iterations === undefined ? "info" : "warning"}>
      <p>
        <strong>It {stop.outcome}.</strong> {stop.explanation}
      </p>
      {stop.remedy && <p>{stop.remedy}</p>}
      {stop.message && (
        <p>
          In its own words: <code>{stop.message}</code>
        </p>
      )}
    </Note>
  );
}

export function PhaseCard({ name, phase }: { name: string; phase: LoggedPhase }) {
  const { settings, backend } = phase;
  const hasTwoNames = settings.some((one) => one.backend_name !== null);
  return (
    <Card
      title={name}
      subtitle={[phase.source && `From ${phase.source}`, stretch(phase), backend, phase.dtype]
        .filter(Boolean)
        .join(" · ")}
      download={settings.length ? { title: `${name} settings`, table: () => settingsTable(settings) } : undefined}
    >
      {phase.stop && <Ending phase={phase} stop={phase.stop} />}
      {phase.notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
      <Facts phase={phase} />
      {hasTwoNames ? (
        <Scroller label={`Settings of ${name}`}>
          <table class="data">
            <thead>
              <tr>
                <th>Option</th>
                <th>Value</th>
                <th>In {backend}</th>
                <th>How {backend} reads it</th>
              </tr>
            </thead>
            <tbody>
              {settings.map((one) => (
                <tr key={one.name}>
                  <th scope="row">{one.name}</th>
                  <td>
                    <Value setting={one} />
                  </td>
                  <td>
                    {one.backend_name ? <code>{`${one.backend_name}=${typed(one.backend_value)}`}</code> : MISSING}
                  </td>
                  <td class="wrapping muted remark">{one.remark}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </Scroller>
      ) : (
        <dl class="facts card-text">
          {settings.map((one) => (
            <div key={one.name}>
              <dt class="muted">{one.name}</dt>
              <dd>
                <Value setting={one} />
              </dd>
            </div>
          ))}
        </dl>
      )}
    </Card>
  );
}

function Value({ setting }: { setting: PhaseSetting }) {
  if (!setting.changed) return <>{typed(setting.value)}</>;
  return (
    <>
      <strong>{typed(setting.value)}</strong> <span class="not-default">default {typed(setting.default)}</span>
    </>
  );
}
