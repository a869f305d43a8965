import type { Glyph } from "../chart/model";
import { glyphOutline } from "../chart/shapes";
import { readOverview } from "../state/data";
import { IconButton, Select } from "../ui/controls";
import { INK } from "../ui/theme";
import { GLYPHS, metricColors } from "./addedMetrics";
import type { ChartContext } from "./overlays";
import { setAdded } from "./state";

function Sample({ glyph, color }: { glyph?: Glyph; color: string }) {
  const { paths, fill, width } = glyph ? glyphOutline(glyph, color, [[0, 0]]) : { paths: [], fill: "", width: 0 };
  return (
    <svg class="glyph-sample" viewBox="-12 -7 24 14" aria-hidden="true" style={{ stroke: color }}>
      <path d="M-12 0H12" style={{ strokeWidth: 2 }} />
      <path d={paths.map((path) => `M${path.join(" ")}Z`).join("")} style={{ fill, strokeWidth: width }} />
    </svg>
  );
}

/** The key to a chart's metrics, where they are also added and removed. The first context is the chart's own. */
export function MetricChoice({ contexts }: { contexts: ChartContext[] }) {
  const [{ metric: chart, experiments }, ...others] = contexts as [ChartContext, ...ChartContext[]];
  const [added, colors] = [others.map(({ metric }) => metric), metricColors(contexts)];
  const logged = new Set([...experiments.values()].flatMap(({ metrics }) => metrics));
  const offered = (readOverview().data?.metrics ?? [])
    .map(({ name }) => name)
    .filter((name) => logged.has(name) && name !== chart && !added.includes(name));
  return (
    <ul class="key card-text metric-choice" aria-label={`Metrics on the chart of ${chart}`}>
      {contexts.map(({ metric, plotted, groups }, index) => (
        <li key={metric}>
          <Sample glyph={GLYPHS[index - 1]} color={colors?.[index] ?? INK.muted} />
          <span class="truncate" title={metric}>
            {metric}
            {plotted.length + groups.length === 0 && " (no curve here)"}
          </span>
          {index > 0 && (
            <IconButton
              icon="close"
              label={`Remove ${metric}`}
              onClick={() => setAdded(chart, added.toSpliced(index - 1, 1))}
            />
          )}
        </li>
      ))}
      {added.length < GLYPHS.length && offered.length > 0 && (
        <li>
          <Select
            bare
            label="Metric to add"
            value=""
            onChange={(metric) => setAdded(chart, [...added, metric])}
            options={[["", "Add a metric…"], ...offered.map((name) => [name, name] as const)]}
          />
        </li>
      )}
    </ul>
  );
}
