// Written by scripts/generate_types.py from wire/types/models.py. Change that file, not this one.
import type { Column } from "./common";

export type Shape = (number | null)[];

export type Weight = number | Weight[];

export interface Iteration {
  iteration: number;
  /** In an open iteration, the leader. */
  winner: string | null;
  decided: boolean;
  candidates: string[];
  /** AdaNet's objective for each candidate, in the order of `candidates`. */
  losses: Column;
  grew: boolean | null;
  /** Of the ensemble as it stood after this iteration. */
  params: number | null;
  last_step: number | null;
}

export interface EnsembleBrief {
  run: string;
  experiment: string;
  source: string;
  source_title: string;
  members: number;
  params: number | null;
  /** Some layer's count is unknown, so `params` is a lower bound. */
  at_least: boolean;
  multiply_adds: number | null;
  trees: number | null;
  leaves: number | null;
  iterations: Iteration[];
}

/** This layer starts a block of `layers` layers that stands `times` times in a row. */
export interface Repeats {
  name: string;
  layers: number;
  times: number;
  /** Of all the repeats. */
  params: number | null;
  at_least: boolean;
  multiply_adds: number | null;
}

export interface Feature {
  name: string;
  /** Of the splits. */
  share: number;
}

export interface Layer {
  name: string;
  type: string | null;
  params: number | null;
  units?: number | null;
  filters?: number | null;
  activation?: string | null;
  /** A list of shapes for a layer with several outputs. */
  output_shape?: Shape | Shape[] | null;
  weights?: Shape[] | null;
  dtype?: string | null;
  at_least?: boolean;
  multiply_adds?: number | null;
  trees?: number | null;
  leaves?: number | null;
  /** Of its deepest tree. */
  depth?: number | null;
  /** Those that its trees split on most. */
  features?: Feature[];
  shared?: boolean;
  frozen?: boolean;
  /** What else was logged of how it is set up, such as a rate of dropout. */
  settings?: Record<string, string>;
  layers?: Layer[];
  repeats?: Repeats | null;
}

export interface Member {
  name: string;
  iteration: number | null;
  params: number | null;
  at_least: boolean;
  /** For one example. */
  multiply_adds: number | null;
  trees: number | null;
  leaves: number | null;
  mixture_weight: Weight | null;
  /** The run that holds this member's own curves, if there is one. */
  run: string | null;
  layers: Layer[];
}

/** Each ensemble of `tb-ensemble summary`. */
export interface Ensemble {
  run: string;
  source: string;
  params: number | null;
  at_least: boolean;
  /** For one example. */
  multiply_adds: number | null;
  trees: number | null;
  leaves: number | null;
  trainable_params: number | null;
  /** With the statistics that Keras counts as non-trainable. */
  frozen_params: number | null;
  bytes: number | null;
  /** How the members are joined, in a word or two. */
  combiner: string | null;
  bias: Weight | null;
  /** What the logs do not say about this ensemble, and the remedy. */
  notes: string[];
  /** Those that all its trees together split on most. */
  features: Feature[];
  /** The run's files that hold other models. Each can be asked for as a run. */
  other_files: string[];
  layers: Layer[];
  members: Member[];
  iterations: Iteration[];
}

/** `internal/ensemble?run=RUN&iteration=N`, where `iteration` is optional. */
export interface EnsembleDetail {
  ensemble: Ensemble;
  /** The optimizer, its settings and the loss, where they were logged with the model. */
  compiled: Record<string, string>;
  /** The diagram, with every name escaped. Its colours are CSS variables with light defaults. */
  svg: string;
}
