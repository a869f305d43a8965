// Several metrics on one chart. Colours and dashes go to runs and splits, so an added metric is told by its glyph.
import { type Glyph, type Marks, mergeMarks } from "../chart/model";
import { unique } from "../collections";
import { colorNumber, earliestColorNumber } from "../state/selection";
import { seriesColor } from "../ui/theme";
import { type ChartContext, LINES, OVERLAYS } from "./overlays";

/** One for each metric that may be added. */
export const GLYPHS: Glyph[] = ["triangle", "diamond", "wedge", "plus"];

/** With only one run or group on the chart, the colours are free to tell the metrics apart as well. */
export function metricColors(contexts: ChartContext[]): string[] | null {
  const [only, ...others] = unique(
    contexts.flatMap(({ plotted, groups }) => [
      ...plotted.map(({ curve }) => colorNumber(curve.experiment)),
      ...groups.map(({ members }) => earliestColorNumber(members)),
    ]),
  );
  if (only === undefined || others.length > 0) return null;
  // The first colours are the easiest to tell apart.
  return unique([only, ...contexts.keys()]).map((number) => seriesColor(number));
}

/** The first context is of the chart's own metric. */
export function marksOf(contexts: ChartContext[]): Marks {
  const colors = metricColors(contexts);
  const each = contexts.map((context, index): Marks => {
    const marks = mergeMarks((index ? LINES : OVERLAYS).map((overlay) => overlay(context)));
    if (contexts.length === 1) return marks;
    const color = index > 0 && colors ? { color: colors[index] as string } : {};
    const lines = marks.lines.map((line) => ({
      ...line,
      ...color,
      label: `${line.label} · ${context.metric}`,
      glyph: GLYPHS[index - 1],
      // Batches open under the chart of their own metric.
      ...(index > 0 && { open: undefined }),
    }));
    return { ...marks, lines, bands: marks.bands.map((band) => ({ ...band, ...color })) };
  });
  return mergeMarks(each);
}
