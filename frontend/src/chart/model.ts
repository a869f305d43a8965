// What a chart shows, as plain data. The screen and the downloads are both drawn from it.
import type { Column } from "../api/types";

export type Range = [from: number, to: number];
export type Dash = "solid" | "dashed" | "dotted";

/** A small hollow sign, repeated along a line. */
export type Glyph = "triangle" | "diamond" | "wedge" | "plus";

export interface Readout {
  /** Where the point is, as in "Epoch 3". */
  place: string;
  value: string;
  note?: string;
}

export interface Line {
  label: string;
  color: string;
  x: number[];
  y: Column;
  /** Drawn in front of `y`, which then turns faint. */
  smoothed?: Column;
  dash?: Dash;
  glyph?: Glyph;
  /** A secondary curve, such as one rank's. */
  thin?: boolean;
  /** Points that are not joined. */
  scatter?: boolean;
  /** The y axis does not follow it far beyond the other lines. */
  diverged?: boolean;
  /** The experiment or group that it belongs to, for highlighting. */
  owner?: string;
  /** The experiments that it is the average of. Highlighting one of them highlights it. */
  members?: string[];
  /** Without it, the cursor passes over the line. */
  read?(index: number): Readout;
  open?(index: number): void;
  /** Says what `open` does, where the chart's own hint does not. */
  openHint?: string;
}

export interface Band {
  color: string;
  x: number[];
  low: Column;
  high: Column;
  /** A finding in itself, as the spread of a group is, and so never drawn faint. */
  strong?: boolean;
  /** For the key of a download. */
  meaning?: string;
  owner?: string;
}

export type MarkerShape = "best" | "spike" | "nonfinite" | "partial" | "final";

export interface Marker {
  shape: MarkerShape;
  x: number;
  /** Null puts it on the top edge; a value beyond the axis is pinned to the nearer edge. */
  y: number | null;
  color: string;
  owner?: string;
  label: string;
  readout: Readout;
  /** Written beside it. */
  caption?: string;
  open?(): void;
}

/** A vertical line, such as a restart. */
export interface Rule {
  x: number;
  label: string;
  color: string;
  owner?: string;
}

/** A shaded stretch of the x axis. */
export interface Span {
  from: number;
  to: number;
  color: string;
  label?: string;
}

export interface Marks {
  lines: Line[];
  bands: Band[];
  markers: Marker[];
  rules: Rule[];
  spans: Span[];
}

export interface ChartModel extends Marks {
  title: string;
  xLabel: string;
  xScale: "whole" | "linear" | "log" | "seconds";
  logY: boolean;
  ignoreOutliers: boolean;
  /** Null fits the data. */
  xRange: Range | null;
  /** Whether `xRange` holds even where there is no data, because other charts line up with this one. */
  isAligned?: boolean;
}

export function mergeMarks(parts: Partial<Marks>[]): Marks {
  return {
    lines: parts.flatMap((part) => part.lines ?? []),
    bands: parts.flatMap((part) => part.bands ?? []),
    markers: parts.flatMap((part) => part.markers ?? []),
    rules: parts.flatMap((part) => part.rules ?? []),
    spans: parts.flatMap((part) => part.spans ?? []),
  };
}

/** Where a model lands on a surface, in CSS pixels from the plot's top left corner. */
export interface Frame {
  width: number;
  height: number;
  xRange: Range;
  yRange: Range;
  x(value: number): number;
  /** NaN for what cannot be drawn: a missing value, or one that a log scale has no place for. */
  y(value: number | null | undefined): number;
}

export function frameOf(model: ChartModel, xRange: Range, yRange: Range, width: number, height: number): Frame {
  const share = ([from, to]: Range, log: boolean) => {
    if (!log) return (value: number) => (value - from) / (to - from);
    const [low, high] = [Math.log(from), Math.log(to)];
    return (value: number) => (value > 0 ? (Math.log(value) - low) / (high - low) : Number.NaN);
  };
  const [across, up] = [share(xRange, model.xScale === "log"), share(yRange, model.logY)];
  return {
    width,
    height,
    xRange,
    yRange,
    x: (value) => across(value) * width,
    y: (value) => (value == null ? Number.NaN : (1 - up(value)) * height),
  };
}

export const clamp = (value: number, low: number, high: number) => Math.min(high, Math.max(low, value));
