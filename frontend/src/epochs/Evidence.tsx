import type { Boundaries, Curve } from "../api/types";
import { groupBy, unique } from "../collections";
import { formatList } from "../text/format";

const SOURCES: Record<Boundaries, string> = {
  setting: "your steps per epoch",
  marker: "logged epoch marks",
  epoch_scalar: "the epoch scalar",
  epoch_summaries: "per-epoch summaries",
  steps: "the step counter",
  alternation: "alternating train and validation, assuming one validation an epoch",
  unknown: "",
};

/** Says where a chart's epochs came from: in a line, and in full when opened. */
export function Evidence({ curves }: { curves: Curve[] }) {
  const sources = unique(curves.map((curve) => SOURCES[curve.boundaries])).filter(Boolean);
  return (
    <details class="evidence">
      <summary>{sources.length > 0 ? `Epochs from ${sources.join("; ")}` : "Why the epochs are unknown"}</summary>
      <dl>
        {[...groupBy(curves, (curve) => curve.evidence)].map(([evidence, alike]) => (
          <div key={evidence}>
            <dt>{formatList(unique(alike.map((curve) => curve.experiment)))}</dt>
            <dd>
              {evidence} <code>{formatList(unique(alike.flatMap((curve) => curve.tags)), 6)}</code>
            </dd>
          </div>
        ))}
      </dl>
    </details>
  );
}
