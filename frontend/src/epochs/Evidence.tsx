import type { Boundaries, Curve } from "../api/types";
import { groupBy, unique } from "../collections";
import { formatCount, formatList } from "../text/format";
import { shortName } from "../text/names";
import { Button, bind } from "../ui/controls";
import { WithCode } from "../ui/WithCode";
import { OfferSteps } from "./StepsForm";
import { explained } from "./state";

const SOURCES: Record<Boundaries, string> = {
  setting: "your steps per epoch",
  marker: "logged epoch marks",
  epoch_scalar: "the epoch scalar",
  epoch_summaries: "per-epoch summaries",
  steps: "the step counter",
  alternation: "alternating train and validation, assuming one validation an epoch",
  unknown: "",
};

function summaryOf(curves: Curve[]): string {
  const sources = unique(curves.map((curve) => SOURCES[curve.boundaries])).filter(Boolean);
  const widths = unique(curves.filter(({ basis, count }) => basis === "window" && count).map(({ width }) => width));
  const parts = [
    widths.length > 0 && `Training in windows of ${widths.map(formatCount).join(" or ")} steps`,
    sources.length > 0 ? `Epochs from ${sources.join("; ")}` : "The logs mark no epochs",
  ];
  return parts.filter(Boolean).join(" · ");
}

/** Says what a chart's rows are and where its epochs came from: in a line, and in full when opened. */
export function Evidence({ metric, curves }: { metric: string; curves: Curve[] }) {
  const unknown = curves.filter((curve) => curve.epoch === null && curve.may_have_epochs);
  return (
    <details class="evidence">
      <summary>{summaryOf(curves)}</summary>
      <dl>
        {[...groupBy(curves, (curve) => curve.evidence)].map(([evidence, alike]) => (
          <div key={evidence}>
            <dt>{formatList(unique(alike.map((curve) => shortName(curve.experiment))))}</dt>
            <dd>
              <WithCode text={evidence} /> <code>{formatList(unique(alike.flatMap((curve) => curve.tags)), 6)}</code>{" "}
              <Button look="link" onClick={() => bind(explained).onChange(alike[0]?.experiment ?? null)}>
                How it was read
              </Button>
            </dd>
          </div>
        ))}
      </dl>
      <OfferSteps metric={metric} names={unique(unknown.map((curve) => curve.experiment))} />
    </details>
  );
}
