import { colorNumber } from "../state/selection";
import { seriesColor } from "../ui/theme";
import type { Group } from "./groups";

/** A group wears the earliest of its runs' colours, which stays the same as their ranks change. */
export const groupColor = ({ entries }: Group) =>
  seriesColor(entries.reduce((first, { experiment }) => Math.min(first, colorNumber(experiment.name)), Infinity));
