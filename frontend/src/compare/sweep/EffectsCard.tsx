import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Effect, Sweep } from "../../api/wire/comparison";
import { groupBy, own } from "../../collections";
import type { Table } from "../../export/csv";
import { formatNumber, plural } from "../../text/format";
import { Button, bind } from "../../ui/controls";
import { Card } from "../../ui/layout";
import { Bar } from "../../ui/Swatch";
import { INK } from "../../ui/theme";
import { settingText } from "../hparams";
import type { Entry, Ranking } from "../ranking";
import { allEffects } from "../state";
import { summarize } from "../statistics";
import { type Axis, axisOf, tickText } from "./axis";

const FIRST_PLOTS = 7;
const MOST_MEANS = 20;
const [WIDTH, HEIGHT, LEFT, BOTTOM] = [220, 124, 44, 18];
const percent = (share: number) => `${Math.round(100 * share)}%`;

const effectsTable = ({ effects, seed_noise: noise }: Sweep): Table => ({
  header: ["setting", "share", "p", "clear"],
  rows: [
    ...effects.map(({ names, share, p, clear }) => [names.join(" + "), share, p, clear]),
    ["(seed noise)", noise, null, null],
  ],
});

/** Each run's score against its value, and a line through the means where values recur. */
function Plot({ name, entries, scores }: { name: string; entries: Entry[]; scores: Axis }) {
  const byValue = groupBy(entries, ({ experiment }) => own(experiment.hparams, name));
  const axis = axisOf(name, [...byValue.keys()]);
  const x = (value: (typeof axis.values)[number]) => (LEFT + (WIDTH - LEFT) * axis.place(value)).toFixed(1);
  const y = (score: number | null | undefined) => ((HEIGHT - BOTTOM) * (1 - scores.place(score))).toFixed(1);
  const dots = entries.map(({ experiment, best }) => `M${x(own(experiment.hparams, name))} ${y(best)}h0`);
  const meanAt = (value: (typeof axis.values)[number]) => summarize((byValue.get(value) ?? []).map(({ best }) => best));
  const means =
    byValue.size <= Math.min(entries.length / 2, MOST_MEANS)
      ? axis.values.map((v) => `${x(v)},${y(meanAt(v)?.mean)}`)
      : [];
  const longest = Math.max(...axis.ticks.map((value) => tickText(value, 8).length));
  const every = Math.ceil((axis.ticks.length * (longest + 1) * 5.5) / (WIDTH - LEFT));
  const ticks = axis.ticks.filter((_, index) => index % every === 0);
  return (
    <svg viewBox={`0 0 ${WIDTH + 18} ${HEIGHT}`} role="img" aria-label={`The score against ${name}`}>
      {(scores.ticks as number[]).map((score) => (
        <g key={score}>
          <path class="grid-line" d={`M${LEFT} ${y(score)}H${WIDTH}`} />
          <text x={LEFT - 5} y={y(score)} dy="4" text-anchor="end">
            {formatNumber(score, 3)}
          </text>
        </g>
      ))}
      <path class={entries.length > 200 ? "dots many" : "dots"} d={dots.join("")} />
      <polyline class="means" points={means.join(" ")} />
      {ticks.map((value) => (
        <text key={settingText(value)} x={x(value)} y={HEIGHT - 3} text-anchor="middle">
          <title>{settingText(value)}</title>
          {tickText(value, Math.max(8, Math.floor(30 / ticks.length)))}
        </text>
      ))}
    </svg>
  );
}

function Tile(props: { title: string; share: number | null; clear?: boolean; children: ComponentChildren }) {
  const { title, share, clear, children } = props;
  return (
    <li class={clear ? "clear" : undefined}>
      <h3>
        <span class="name">{title}</span> {share !== null && <span class="number">{percent(share)}</span>}
      </h3>
      {share !== null && <Bar share={share} color={clear ? INK.accent : INK.muted} />}
      {children}
    </li>
  );
}

const verdictOn = ({ p, clear }: Effect) =>
  p === null ? "These runs cannot tell" : `${clear ? "Beyond chance" : "May be chance"}, p = ${formatNumber(p, 2)}`;

interface Props {
  ranking: Ranking;
  sweep: Sweep;
  /** Said where the filters in force do not all apply to the shares. */
  caveat?: string;
  actions: ComponentChildren;
}

export function EffectsCard({ ranking, sweep, caveat, actions }: Props) {
  const { value: showAll, onChange: setShowAll } = bind(allEffects);
  const tiles = useMemo(() => {
    const names = new Set(sweep.experiments);
    const entries = ranking.entries.filter(({ experiment, best }) => best !== null && names.has(experiment.name));
    const scores = axisOf(
      "best",
      entries.map(({ best }) => best),
      true,
    );
    return (showAll ? sweep.effects : sweep.effects.slice(0, FIRST_PLOTS)).map((effect) => (
      <Tile key={effect.names[0]} title={effect.names.join(" + ")} share={effect.share} clear={effect.clear}>
        <Plot name={effect.names[0] ?? ""} entries={entries} scores={scores} />
        <small class="muted">{verdictOn(effect)}</small>
      </Tile>
    ));
  }, [ranking, sweep, showAll]);
  return (
    <Card
      title="Which setting mattered?"
      subtitle={`share of the variation in the best ${ranking.metric} of ${plural(sweep.experiments.length, "run")}`}
      class="full-row"
      actions={actions}
      download={{ title: "Which setting mattered", table: () => effectsTable(sweep) }}
    >
      {(caveat || sweep.notes.length > 0) && <p class="card-text caution">{[...sweep.notes, caveat].join(" ")}</p>}
      <ul class="effects card-text">
        {tiles}
        {sweep.effects.some(({ share }) => share !== null) && (
          <Tile title="Seed noise" share={sweep.seed_noise}>
            <p class="muted">
              {sweep.seed_noise === null
                ? "Unknown: no setting was run twice. Repeat a few with other seeds."
                : "How much repeats of the same settings differ, by seed or fold."}
            </p>
          </Tile>
        )}
      </ul>
      {!showAll && sweep.effects.length > FIRST_PLOTS && (
        <p class="card-text">
          <Button look="link" onClick={() => setShowAll(true)}>
            Show all {sweep.effects.length} settings
          </Button>
        </p>
      )}
    </Card>
  );
}
