import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { highlighted } from "../state/selection";
import { useWidth } from "../ui/hooks";
import { darkMode } from "../ui/theme";
import { type Hover, hoverAt, hoverOn, moveByKey } from "./hover";
import { type ChartModel, clamp, type Range } from "./model";
import { Plot } from "./Plot";
import { enqueue } from "./queue";
import { CROWD } from "./shapes";
import { type Pointing, Tooltip } from "./Tooltip";

interface Props {
  model: ChartModel;
  /** Without it, the height follows the width. */
  height?: number;
  /** Charts with one key share their cursor. */
  syncKey?: string;
  /** Null asks for the whole range again. */
  onZoom?(range: Range | null): void;
  /** Says what a click on a point that can be opened does. */
  openHint?: string;
}

const DOUBLE_CLICK_MS = 250;
const KEYS = "Arrow keys read values, Enter opens a point, plus and minus zoom, Escape zooms out.";

function opener({ marker, point }: Hover): (() => void) | undefined {
  return marker ? marker.open : point?.line.open?.bind(null, point.index);
}

export function Chart({ model, height: fixedHeight, syncKey, onZoom, openHint }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<Plot | null>(null);
  const gesture = useRef({ downAt: 0, timer: 0, onZoom });
  gesture.current.onZoom = onZoom;
  const pointing = useSignal<Pointing | null>(null);
  const width = useWidth(holder);
  const height = fixedHeight ?? clamp(Math.round(width * 0.36), 260, 400);
  const dark = darkMode.value;
  const lit = highlighted.value;

  useLayoutEffect(() => {
    const parent = holder.current;
    if (!parent || width === 0) return;
    const scene = { model, width, height, dark, highlighted: lit, syncKey };
    const draw = () => {
      if (plot.current?.canShow(scene)) plot.current.show(scene);
      else {
        plot.current?.destroy();
        plot.current = new Plot(parent, scene, (range) => gesture.current.onZoom?.(range));
      }
      parent.removeAttribute("aria-busy");
    };
    if (model.lines.length <= CROWD) return draw();
    parent.setAttribute("aria-busy", "true");
    return enqueue(draw);
  }, [model, width, height, dark, lit, syncKey]);
  useLayoutEffect(() => () => plot.current?.destroy(), []);

  const point = (hover: Hover | null) => {
    const area = plot.current?.area;
    const opens = hover && opener(hover);
    pointing.value =
      hover && area ? { hover, area, hint: opens ? (hover.point?.line.openHint ?? openHint) : undefined } : null;
    if (area) area.style.cursor = opens ? "pointer" : "";
  };

  const hoverUnder = (event: MouseEvent) => {
    if (!plot.current) return null;
    const { area, frame } = plot.current;
    const { left, top } = area.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    // Markers on the edge overhang it.
    return x < -8 || y > frame.height + 8 ? null : hoverAt(model, frame, x, y);
  };

  const onClick = (event: MouseEvent) => {
    const hover = Math.abs(event.clientX - gesture.current.downAt) < 6 && event.detail < 2 ? hoverUnder(event) : null;
    const open = hover && opener(hover);
    if (!open) return;
    point(null);
    // While zoomed in, this may be the first half of the double click that zooms out.
    if (model.xRange) gesture.current.timer = setTimeout(open, DOUBLE_CLICK_MS);
    else open();
  };

  const onKeyDown = (event: KeyboardEvent) => {
    if (!plot.current || event.ctrlKey || event.metaKey || event.altKey) return;
    const { frame } = plot.current;
    const hover = pointing.value?.hover;
    const moved = moveByKey(model, frame, hover?.point, event.key);
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (moved) point(hoverOn(model, frame, moved));
    else if (event.key === "Enter" && hover) opener(hover)?.();
    else if (event.key === "Escape") onZoom?.(null);
    else if (factor && onZoom) {
      const [from, to] = frame.xRange;
      const centre = hover?.point?.line.x[hover.point.index] ?? (from + to) / 2;
      const scaled = (edge: number) =>
        model.xScale === "log" ? centre * (edge / centre) ** factor : centre + (edge - centre) * factor;
      onZoom([scaled(from), scaled(to)]);
    } else return;
    if (!moved) point(null);
    event.preventDefault();
  };

  return (
    <div class="chart">
      <div
        ref={holder}
        class="chart-plot"
        style={{ height: `${height}px` }}
        role="application"
        aria-roledescription="chart"
        aria-label={`${model.title}. ${KEYS}`}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the chart is worked with the keys above.
        tabIndex={0}
        onMouseMove={(event) => point(event.buttons ? null : hoverUnder(event))}
        onMouseLeave={() => point(null)}
        onWheel={() => point(null)}
        onBlur={() => point(null)}
        onMouseDown={(event) => {
          gesture.current.downAt = event.clientX;
        }}
        onClick={onClick}
        onDblClick={() => {
          clearTimeout(gesture.current.timer);
          onZoom?.(null);
        }}
        onKeyDown={onKeyDown}
      />
      <Tooltip pointing={pointing} />
    </div>
  );
}
