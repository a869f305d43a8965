import type { ComponentChildren } from "preact";
import type { Highlight } from "../api/types";
import { compareByDefault } from "../compare/state";
import { readHighlights } from "../state/data";
import { experimentColor } from "../state/selection";
import { formatCount, formatNumber } from "../text/format";
import { Button } from "../ui/controls";
import { useLatest } from "../ui/hooks";
import { Name } from "../ui/Name";
import { highlighting, Swatch } from "../ui/Swatch";
import { type Sought, showEvidence } from "./state";

interface TileProps {
  kind: string;
  experiment: string;
  tone: "good" | "caution" | "danger";
  open(): void;
  children: ComponentChildren;
  more?: ComponentChildren;
}

function Tile({ kind, experiment, tone, open, children, more }: TileProps) {
  return (
    <li class={`highlight ${tone}-tone`}>
      <button type="button" onClick={open} {...highlighting(experiment)}>
        <span class="highlight-kind">{kind}</span>
        <span class="finding-name">
          <Swatch color={experimentColor(experiment)} />
          <Name name={experiment} />
        </span>
        <span class="muted">{children}</span>
      </button>
      {more}
    </li>
  );
}

const placeOf = ({ epoch, step }: Highlight) =>
  epoch === null ? `step ${formatCount(step)}` : `epoch ${formatCount(epoch)}`;

const ALARMS = [
  { key: "diverged", kind: "Diverged", tone: "danger", says: "not finite from", batch: "nonfinite" },
  { key: "overfitted", kind: "Overfitted", tone: "caution", says: "gets worse from", batch: undefined },
  { key: "spiked", kind: "Spiked", tone: "caution", says: "jumps at", batch: "spike" },
] as const satisfies { batch: Sought["batch"]; [other: string]: unknown }[];

/** What a person should know first, of all runs and not only the selected ones. Each is a click from its evidence. */
export function Highlights() {
  const found = useLatest(readHighlights().data);
  if (!found) return null;
  const { leader, examined } = found;
  if (!leader && ALARMS.every(({ key }) => found[key].length === 0)) return null;
  return (
    <ul class="highlights" aria-label="Highlights">
      {leader && (
        <Tile kind="Leader" tone="good" experiment={leader.experiment} open={compareByDefault}>
          {leader.split} {leader.metric} <b>{formatNumber(leader.value)}</b>
          {leader.goal_is_guess && ", if lower is better"}
        </Tile>
      )}
      {ALARMS.map(({ key, kind, tone, says, batch }) => {
        const [first, ...others] = found[key];
        if (!first) return null;
        const { experiment, metric } = first;
        const endsAt = key === "diverged" ? (found.diverged[0]?.ends_at ?? null) : null;
        const names = found[key].map((one) => one.experiment);
        const among = examined !== null && key !== "diverged" ? ` of the best ${examined}` : "";
        const more = others.length > 0 && (
          <Button look="link" onClick={() => showEvidence(names, { metric })}>
            {`and ${formatCount(others.length)} more${among}`}
          </Button>
        );
        const open = () => showEvidence([experiment], { metric, batch: endsAt === null ? batch : undefined });
        return (
          <Tile key={key} {...{ kind, tone, experiment, open, more }}>
            {metric} {endsAt === null ? `${says} ${placeOf(first)}` : `ends at ${formatNumber(endsAt)}`}
          </Tile>
        );
      })}
    </ul>
  );
}
