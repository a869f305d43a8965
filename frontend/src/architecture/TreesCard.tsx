import { useMemo } from "preact/hooks";
import type { Curve, Ensemble, Experiment } from "../api/types";
import { Chart } from "../chart/Chart";
import { type ChartModel, type Line, mergeMarks } from "../chart/model";
import { readCurves } from "../state/data";
import { experimentColor } from "../state/selection";
import { formatCount, formatList, formatNumber } from "../text/format";
import { Card } from "../ui/layout";
import { Bar, LineSample } from "../ui/Swatch";
import { Pending } from "../ui/states";
import { INK } from "../ui/theme";
import { buildTree, flatten, type TreeNode } from "./tree";

const rootOf = (node: TreeNode): TreeNode => (node.parent ? rootOf(node.parent) : node);

/** Forests and boosters that are set up alike, as folds are, share an entry. */
function setUps(ensemble: Ensemble) {
  const alike = new Map<string, TreeNode[]>();
  for (const node of flatten(buildTree(ensemble))) {
    if (node.layer.trees == null || node.children.length > 0) continue;
    const key = JSON.stringify([node.layer.type, node.layer.settings]);
    alike.set(key, [...(alike.get(key) ?? []), node]);
  }
  return [...alike.values()].map((nodes) => {
    const { type, settings } = (nodes[0] as TreeNode).layer;
    const depths = nodes.flatMap(({ layer }) => layer.depth ?? []);
    const deepest = depths.length === nodes.length ? [["deepest tree", String(Math.max(...depths))]] : [];
    const owners = [...new Set(nodes.map((node) => rootOf(node).layer.name))];
    return { type, owners, rows: [...deepest, ...Object.entries(settings ?? {})] };
  });
}

const lineOf = (curve: Curve): Line => ({
  label: curve.split,
  color: experimentColor(curve.experiment),
  dash: curve.split === "train" ? "dashed" : "solid",
  x: curve.step,
  y: curve.value,
  read: (index) => ({ place: `Round ${formatCount(curve.step[index])}`, value: formatNumber(curve.value[index]) }),
});

function Rounds({ run }: { run: Experiment }) {
  const metric = run.metrics.find((name) => name.includes("loss")) ?? (run.metrics[0] as string);
  const { data, error } = readCurves({ metric, runs: [run.name], axis: "step", limit: 1500 });
  const model = useMemo<ChartModel>(
    () => ({
      ...mergeMarks([{ lines: (data ?? []).flatMap(({ curves }) => curves.map(lineOf)) }]),
      ...{ title: `${metric} by round`, xLabel: "Round", xScale: "whole", logY: false },
      ...{ ignoreOutliers: false, xRange: null },
    }),
    [data],
  );
  return (
    <div>
      <h3>
        {model.title}
        {model.lines.map(({ label, color, dash }) => (
          <span key={label} class="muted">
            <LineSample color={color} dash={dash} /> {label}
          </span>
        ))}
      </h3>
      {data ? <Chart model={model} height={220} /> : <Pending error={error} height={220} />}
    </div>
  );
}

export function TreesCard({ ensemble, run }: { ensemble: Ensemble; run: Experiment | undefined }) {
  const { features } = ensemble;
  const groups = useMemo(() => setUps(ensemble), [ensemble]);
  const table = () => ({ header: ["feature", "share"], rows: features.map(({ name, share }) => [name, share]) });
  return (
    <Card title="Trees" download={{ title: `Features of ${ensemble.run}`, table }}>
      <div class="trees">
        <div>
          {groups.map(({ type, owners, rows }, index) => (
            <div key={index}>
              <h3>
                {type}
                {groups.length > 1 && <span class="muted">{formatList(owners)}</span>}
              </h3>
              <dl>
                {rows.map(([name, value]) => (
                  <div key={name}>
                    <dt class="muted">{name}</dt>
                    <dd>{value}</dd>
                  </div>
                ))}
              </dl>
            </div>
          ))}
          <p class="muted fine-print">Settings are shown if the file keeps them and they differ from the defaults.</p>
        </div>
        {features.length > 0 && (
          <div>
            <h3>
              Most used features <span class="muted">share of splits</span>
            </h3>
            <dl class="features">
              {features.map(({ name, share }) => (
                <div key={name}>
                  <dt class="truncate" title={name}>
                    {name}
                  </dt>
                  <dd>
                    <Bar share={share / (features[0]?.share ?? 1)} color={INK.muted} />
                    <span class="number">{(100 * share).toFixed(1)}%</span>
                  </dd>
                </div>
              ))}
            </dl>
          </div>
        )}
        {run && <Rounds run={run} />}
      </div>
    </Card>
  );
}
