// Builders for the unit tests.
import type { Column, Curve, EnsembleBrief, Experiment, Overview } from "./api/types";
import { type ChartModel, type Line, mergeMarks } from "./chart/model";

export function curve(experiment: string, value: Column, changes: Partial<Curve> = {}): Curve {
  const epoch = value.map((_, index) => index);
  return {
    ...{ experiment, split: "validation", role: "main", label: null, tags: [], basis: "evaluation", width: 1 },
    ...{ boundaries: "marker", evidence: "", may_have_epochs: true, first_epoch: 0, caveat: null },
    ...{ total: value.length, epoch, value, step: epoch.map((index) => 10 * (index + 1)), x: null, seconds: null },
    ...{ smoothed: null, min: null, max: null, batch_mean: null, count: null, nonfinite: null, partial: [] },
    ...{ spikes: [], batches: null, counters: {} },
    ...changes,
  };
}

export const experiment = (name: string, changes: Partial<Experiment> = {}): Experiment => ({
  ...{ name, runs: [name], parent: null, group: name, model: null, metrics: ["loss"], epochs: null, seconds: null },
  ...{ axis: "epoch", hparams: {}, fold: null, finals: {}, ranks: 1, restarts: [], iterations: [], phases: [] },
  ...{ joined: [], notes: [], status: null, progress: null, behind: null },
  ...changes,
});

export const overview = (experiments: Experiment[], ensembles: EnsembleBrief[] = []): Overview => ({
  ...{
    version: 1,
    loading: null,
    logdir: "logs",
    problems: [],
    metrics: [],
    predictions: [],
    without_curves: [],
    states_an_optimizer: false,
  },
  ...{ experiments, ensembles, left_out: [], foremost: [] },
});

export const line = (y: Column): Line => ({ label: "", color: "", x: y.map((_, index) => index), y });

export const chart = (changes: Partial<ChartModel>): ChartModel => ({
  ...mergeMarks([]),
  ...{ title: "", xLabel: "", xScale: "whole", logY: false, ignoreOutliers: true, xRange: null },
  ...changes,
});
