import type { Signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { shortenerOf } from "../text/names";
import { LineSample } from "../ui/Swatch";
import type { Hover } from "./hover";
import { clamp, type Readout } from "./model";

const MAX_ROWS = 10;
const OFFSET = 16;

export interface Pointing {
  hover: Hover;
  /** The plotting area, which the hover's pixels refer to. */
  area: HTMLElement;
  hint?: string;
}

function rowsOf({ marker, point, points }: Hover) {
  if (marker) return [{ label: marker.label, color: marker.color, dash: undefined, ...marker.readout, nearest: true }];
  return points
    .slice(0, MAX_ROWS)
    .sort((a, b) => a.top - b.top)
    .map(({ line, index }) => ({ ...line, ...(line.read?.(index) as Readout), nearest: line === point?.line }));
}

export function Tooltip({ pointing }: { pointing: Signal<Pointing | null> }) {
  const box = useRef<HTMLDivElement>(null);
  const dot = useRef<HTMLDivElement>(null);
  const current = pointing.value;

  useLayoutEffect(() => {
    if (!current || !box.current || !dot.current) return;
    const area = current.area.getBoundingClientRect();
    const [x, y] = [area.left + current.hover.left, area.top + current.hover.top];
    const { offsetWidth: width, offsetHeight: height } = box.current;
    const fitsBeside = x + OFFSET + width < innerWidth || x - OFFSET - width > 0;
    const left = x + OFFSET + width < innerWidth ? x + OFFSET : x - OFFSET - width;
    const top = fitsBeside ? y - height / 2 : area.bottom + OFFSET;
    box.current.style.translate = `${Math.round(Math.max(4, left))}px ${Math.round(clamp(top, 4, innerHeight - height - 4))}px`;
    dot.current.style.translate = `${x}px ${y}px`;
  });

  if (!current) return <div role="status" />;
  const rows = rowsOf(current.hover);
  const short = shortenerOf(rows.map(({ label }) => label));
  const nearest = rows.find((row) => row.nearest);
  const hidden = current.hover.points.length - MAX_ROWS;
  return (
    <div role="status">
      <div ref={dot} class="chart-dot" style={{ borderColor: nearest?.color }} />
      <div ref={box} class="tooltip">
        <strong>{nearest?.place}</strong>
        <table>
          <tbody>
            {rows.map((row) => (
              <tr key={row.label} class={row.nearest ? "nearest" : undefined}>
                <td class="tooltip-name">
                  <LineSample color={row.color} dash={row.dash} /> {short(row.label)}
                </td>
                <td class="number">{row.value}</td>
                <td class="muted">
                  {[row.place !== nearest?.place && row.place, row.note].filter(Boolean).join(" · ")}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
        {nearest && short(nearest.label) !== nearest.label && <p class="muted tooltip-name">{nearest.label}</p>}
        {hidden > 0 && <p class="muted">and {hidden} more, further from the pointer</p>}
        {current.hint && <p class="muted">{current.hint}</p>}
      </div>
    </div>
  );
}
