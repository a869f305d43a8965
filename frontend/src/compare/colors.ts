import { earliestColorNumber } from "../state/selection";
import { seriesColor } from "../ui/theme";
import type { Group } from "./groups";

export const groupColor = ({ entries }: Group) =>
  seriesColor(earliestColorNumber(entries.map(({ experiment }) => experiment.name)));
