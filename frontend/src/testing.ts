// Builders for the unit tests.
import type { Column, Curve, Curves, EnsembleBrief, Experiment, Overview } from "./api/types";
import { type ChartModel, type Line, mergeMarks } from "./chart/model";

export function curve(experiment: string, value: Column, changes: Partial<Curve> = {}): Curve {
  const each = <T>(item: T) => value.map(() => item);
  const epoch = value.map((_, index) => index);
  return {
    ...{ experiment, split: "validation", role: "main", label: null, tags: [], kind: "per_epoch" },
    ...{ boundaries: "marker", evidence: "", spikes: [], batches: null, by_step: null },
    ...{ epoch, value, min: value, max: value, batch_mean: each(null), count: each(1), partial: each(false) },
    ...{
      nonfinite: value.map((item) => Number(item === null)),
      step: epoch.map((index) => 10 * (index + 1)),
      seconds: each(null),
    },
    ...changes,
  };
}

export const curves = (...list: Curve[]): Curves => ({ metric: "loss", curves: list, findings: {} });

export const experiment = (name: string, changes: Partial<Experiment> = {}): Experiment => ({
  ...{ name, runs: [name], parent: null, group: name, metrics: ["loss"], epochs: null, seconds: null },
  ...{ hparams: {}, finals: {}, ranks: [], restarts: [], iterations: [], phases: [] },
  ...changes,
});

export const overview = (experiments: Experiment[], ensembles: EnsembleBrief[] = []): Overview => ({
  ...{ version: 1, loading: null, logdir: "logs", problems: [], metrics: [], predictions: [], without_curves: [] },
  experiments,
  ensembles,
});

export const line = (y: Column): Line => ({ label: "", color: "", x: y.map((_, index) => index), y });

export const chart = (changes: Partial<ChartModel>): ChartModel => ({
  ...mergeMarks([]),
  ...{ title: "", xLabel: "", xScale: "whole", logY: false, ignoreOutliers: true, xRange: null },
  ...changes,
});
