import { formatTick } from "../text/format";
import type { ChartModel, Range } from "./model";

export interface Tick {
  value: number;
  text: string;
}

const CLOCK_STEPS = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

/** Longer labels need more than the usual room. */
const LETTERS_IN_A_TICK = 9;

function roundStep(atLeast: number): number {
  const decade = 10 ** Math.floor(Math.log10(atLeast));
  return decade * ([1, 2, 5].find((factor) => factor * decade >= atLeast) ?? 10);
}

function multiples([from, to]: Range, step: number): number[] {
  const first = Math.ceil(from / step);
  const count = Math.floor(to / step) - first + 1;
  // Adding 0 turns -0 into 0.
  return Array.from({ length: Number.isFinite(count) ? count : 0 }, (_, index) => (first + index) * step + 0);
}

function logValues(range: Range, room: number): number[] {
  const [low, high] = [Math.log10(range[0]), Math.log10(range[1])];
  if (high - low < 0.8) return multiples(range, roundStep((range[1] - range[0]) / room));
  const factors = (high - low) * 3 <= room + 1 ? [1, 2, 5] : (high - low) * 2 <= room + 1 ? [1, 3] : [1];
  return multiples([Math.floor(low), high], Math.ceil((high - low) / room))
    .flatMap((power) => factors.map((factor) => factor * 10 ** power))
    .filter((value) => range[0] <= value && value <= range[1]);
}

/** Exact, so that no two ticks read the same however far the axis is zoomed. */
function clockText(value: number): string {
  const size = Number(Math.abs(value).toFixed(6));
  const parts = { h: Math.floor(size / 3600), min: Math.floor(size / 60) % 60, s: Number((size % 60).toFixed(6)) };
  const said = Object.entries(parts).flatMap(([unit, count]) => (count ? `${count} ${unit}` : []));
  return (value < 0 ? "-" : "") + (said.join(" ") || "0 s");
}

function clockTicks(range: Range, least: number): Tick[] {
  const step = (least > 10 && CLOCK_STEPS.find((size) => size >= least)) || roundStep(least);
  return multiples(range, step).map((value) => ({ value, text: clockText(value) }));
}

/** About `room` round values in the range. The screen and the downloads share them. */
export function ticksOf(range: Range, scale: ChartModel["xScale"], wanted: number): Tick[] {
  const room = Math.max(2, wanted);
  const least = (range[1] - range[0]) / room;
  if (scale === "seconds") {
    const longest = Math.max(...clockTicks(range, least).map(({ text }) => text.length));
    return clockTicks(range, least * Math.max(1, longest / LETTERS_IN_A_TICK));
  }
  const values =
    scale === "log"
      ? logValues(range, room)
      : multiples(range, roundStep(scale === "whole" ? Math.max(1, least) : least));
  return values.map((value) => ({ value, text: formatTick(value) }));
}

export const xTicks = (model: ChartModel, range: Range, width: number) => ticksOf(range, model.xScale, width / 60);

export const yTicks = (model: ChartModel, range: Range, height: number) =>
  ticksOf(range, model.logY ? "log" : "linear", height / 28);
