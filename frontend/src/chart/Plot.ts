import uPlot from "uplot";
import { FONT, INK, resolveColor } from "../ui/theme";
import { paint } from "./canvas";
import { type ChartModel, type Frame, frameOf, type Range } from "./model";
import { xRangeOf, yRangeOf } from "./ranges";
import { pictureOf } from "./shapes";
import { type Tick, xTicks, yTicks } from "./ticks";

export interface Scene {
  model: ChartModel;
  width: number;
  height: number;
  dark: boolean;
  highlighted: string | null;
  /** Charts with one key share their cursor. */
  syncKey: string | undefined;
}

/** One width for most charts, so that those above each other line up. */
const Y_AXIS_WIDTH = 58;
const MIN_DRAG = 6;

/**
 * uPlot lays out the axes and runs the cursor and the drag. The marks are painted from the model instead of from
 * uPlot's series, because lines here do not share their x values and a download must show the same picture.
 */
export class Plot {
  private readonly plot: uPlot;
  private xRange: Range = [0, 1];
  private yRange: Range = [0, 1];
  private scene: Scene;

  constructor(parent: HTMLElement, scene: Scene, onDrag: (range: Range) => void) {
    this.scene = scene;
    this.fit();
    const ink = (color: string) => () => resolveColor(color, this.scene.dark);
    const axis = (ticks: () => Tick[]): uPlot.Axis => ({
      font: `11px ${FONT}`,
      stroke: ink(INK.muted),
      grid: { stroke: ink(INK.grid), width: 1 },
      ticks: { show: false },
      space: 1,
      splits: () => ticks().map(({ value }) => value),
      filter: (_, values) => values,
      values: () => ticks().map(({ text }) => text),
    });
    const options: uPlot.Options = {
      width: scene.width,
      height: scene.height,
      padding: [10, 16, 0, 0],
      legend: { show: false },
      series: [{}, { paths: () => null, points: { show: false } }],
      scales: {
        x: { time: false, distr: scene.model.xScale === "log" ? 3 : 1, range: () => this.xRange },
        y: { distr: scene.model.logY ? 3 : 1, range: () => this.yRange },
      },
      axes: [
        { ...axis(() => xTicks(this.scene.model, this.xRange, this.scene.width - 80)), size: 26, gap: 6 },
        {
          ...axis(() => yTicks(this.scene.model, this.yRange, this.scene.height - 36)),
          size: (_, texts) => Math.max(Y_AXIS_WIDTH, ...(texts ?? []).map((text) => 14 + 6.3 * text.length)),
          gap: 8,
        },
      ],
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false, dist: MIN_DRAG, click: () => {} },
        bind: { dblclick: () => null },
        sync: scene.syncKey
          ? { key: scene.syncKey, filters: { pub: (type) => type === "mousemove" || type === "mouseleave" } }
          : undefined,
      },
      hooks: {
        draw: [(plot) => this.draw(plot)],
        setSelect: [
          (plot) => {
            const { left, width } = plot.select;
            plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
            if (width >= MIN_DRAG) onDrag([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
          },
        ],
      },
    };
    this.plot = new uPlot(options, [this.xRange, this.yRange], parent);
  }

  /** The plotting area, which the frame's pixels refer to. */
  get area(): HTMLElement {
    return this.plot.over;
  }

  get frame(): Frame {
    const { width, height } = this.plot.bbox;
    return frameOf(this.scene.model, this.xRange, this.yRange, width / uPlot.pxRatio, height / uPlot.pxRatio);
  }

  /** uPlot fixes the kind of its scales and its cursor's group when it is made. */
  canShow({ model, syncKey }: Scene): boolean {
    const shown = this.scene;
    return shown.model.logY === model.logY && shown.model.xScale === model.xScale && shown.syncKey === syncKey;
  }

  show(scene: Scene): void {
    const resized = scene.width !== this.scene.width || scene.height !== this.scene.height;
    this.scene = scene;
    this.fit();
    if (resized) this.plot.setSize(scene);
    this.plot.setData([this.xRange, this.yRange]);
    this.plot.redraw(false, true);
  }

  destroy(): void {
    this.plot.destroy();
  }

  private fit(): void {
    this.xRange = xRangeOf(this.scene.model);
    this.yRange = yRangeOf(this.scene.model, this.xRange);
  }

  private draw({ ctx, bbox, root }: uPlot): void {
    const { frame, scene } = this;
    ctx.save();
    ctx.translate(bbox.left, bbox.top);
    ctx.scale(uPlot.pxRatio, uPlot.pxRatio);
    paint(ctx, pictureOf(scene.model, frame, scene.highlighted), frame, scene.dark);
    ctx.restore();
    // A canvas cannot be inspected; these tell tests and benchmarks what it shows.
    Object.assign(root.dataset, { xRange: this.xRange, yRange: this.yRange, lines: scene.model.lines.length });
  }
}
