import uPlot from "uplot";
import { type Child, el, present } from "./dom";
import { themed } from "./theme";

export type Range = [from: number, to: number];

/** Ticks of sizes and addresses lie at powers of two. */
export const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);

export function themedAxis(): uPlot.Axis {
  return { stroke: () => themed("muted"), grid: { stroke: () => themed("line"), width: 1 }, ticks: { show: false } };
}

/** Makes a plot as wide as `parent`, now and later, which follows the theme. */
export function fittedPlot(parent: HTMLElement, options: Omit<uPlot.Options, "width">, data: uPlot.AlignedData): uPlot {
  const plot = new uPlot({ ...options, width: parent.clientWidth || 400 }, data, parent);
  const resizer = new ResizeObserver(() => {
    if (parent.clientWidth && parent.clientWidth !== plot.width) plot.setSize({ width: parent.clientWidth, height: plot.height });
  });
  const recolourer = new MutationObserver(() => {
    plot.redraw();
  });
  resizer.observe(parent);
  recolourer.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  plot.hooks.destroy = [resizer, recolourer].map((observer) => observer.disconnect.bind(observer));
  return plot;
}

/** A rectangle is never thinner than a pixel, and large ones leave a line between them. */
export function side(pixels: number): number {
  return pixels > 4 ? pixels - 1 : Math.max(1, pixels);
}

/** Paints in the units of a plot's axes. */
export class Pen {
  readonly context: CanvasRenderingContext2D;
  readonly box: uPlot.BBox;

  constructor(
    plot: uPlot,
    private readonly ranges: { x: Range; y: Range },
  ) {
    this.context = plot.ctx;
    this.box = plot.bbox;
  }

  x(value: number): number {
    const { x } = this.ranges;
    return this.box.left + Math.max(-1, Math.min(2, (value - x[0]) / (x[1] - x[0]))) * this.box.width;
  }

  y(value: number): number {
    const { y } = this.ranges;
    return this.box.top + Math.max(-1, Math.min(2, (y[1] - value) / (y[1] - y[0]))) * this.box.height;
  }

  rectangle([left, right]: Range, [bottom, top]: Range): [number, number, number, number] {
    const [x, y] = [this.x(left), this.y(top)];
    return [x, y, side(this.x(right) - x), side(this.y(bottom) - y)];
  }

  fill(colour: string | CanvasPattern, x: Range, y: Range): void {
    this.context.fillStyle = colour;
    this.context.fillRect(...this.rectangle(x, y));
  }

  /** A dashed line across the plot, at `value` on one of its axes. */
  rule(axis: "x" | "y", value: number, colour: string, label = "", row = 0): void {
    const { context, box } = this;
    const [at, ratio] = [this[axis](value), devicePixelRatio];
    if (value < this.ranges[axis][0] || value > this.ranges[axis][1]) return;
    context.save();
    context.strokeStyle = colour;
    context.lineWidth = ratio;
    context.setLineDash([5 * ratio, 4 * ratio]);
    context.beginPath();
    context.moveTo(...((axis === "x" ? [at, box.top] : [box.left, at]) as Range));
    context.lineTo(...((axis === "x" ? [at, box.top + box.height] : [box.left + box.width, at]) as Range));
    context.stroke();
    context.font = `${11 * ratio}px system-ui, sans-serif`;
    [context.textAlign, context.textBaseline] = ["left", "top"];
    const [width, height] = [context.measureText(label).width + 6 * ratio, 14 * ratio];
    const right = box.left + box.width;
    const left = axis === "y" ? right - width : at + width > right ? at - width - ratio : at + ratio;
    const top = axis === "y" ? Math.max(box.top, at - height - ratio) : box.top + row * height;
    context.fillStyle = themed("card");
    if (label) context.fillRect(left, top, width, height);
    context.fillStyle = colour;
    context.fillText(label, left + 3 * ratio, top + 2 * ratio);
    context.restore();
  }
}

export interface Drawing {
  x: Range;
  y: Range;
  xTick: (value: number) => string;
  yTick?: (value: number) => string;
  paint: (pen: Pen) => void;
  /** What is under the pointer. `near` is a few pixels, in the units of each axis. */
  describe: (x: number, y: number, near: { x: number; y: number }) => Child[];
  pick?: (x: number, near: number) => void;
  /** Is given nothing to show all. `y` is given only for a box. */
  zoom?: (x?: Range, y?: Range) => void;
}

interface Shape {
  height: number;
  /** Which axis has sizes or addresses. If that is x, there is no other. */
  bytes: "x" | "y";
  zoomsY?: boolean;
}

/** Axes and a pointer around whatever is painted. Drag to zoom, and double-click to go back. */
export class Plot {
  readonly root: HTMLElement;
  private readonly plot: uPlot;
  private readonly tip = el("div.tip");
  private drawing?: Drawing;

  constructor(name: string, { height, bytes, zoomsY = false }: Shape) {
    this.root = el(`div.plot.${name}`, this.tip);
    const axis = (name: "x" | "y", more: uPlot.Axis): uPlot.Axis => ({
      ...themedAxis(),
      ...(bytes === name && { incrs: POWERS_OF_TWO }),
      values: (_, ticks) => ticks.map((tick) => this.drawing?.[`${name}Tick`]?.(tick) ?? ""),
      ...more,
    });
    const options: Omit<uPlot.Options, "width"> = {
      height,
      padding: [8, 28, 0, bytes === "x" ? 28 : 0],
      legend: { show: false },
      cursor: { y: zoomsY, points: { show: false }, drag: { setScale: false, y: zoomsY, uni: 24, dist: 4 }, bind: { dblclick: () => null } },
      scales: { x: { time: false, range: () => this.drawing?.x ?? [0, 1] }, y: { range: () => this.drawing?.y ?? [0, 1] } },
      axes: [axis("x", { size: 28, space: 110 }), axis("y", { show: bytes === "y", size: 88, space: 40 })],
      series: [{}, {}],
      hooks: { draw: [this.paint.bind(this)], setCursor: [this.point.bind(this)], setSelect: [this.select.bind(this)] },
    };
    this.plot = fittedPlot(this.root, options, [[], []]);
    this.plot.over.addEventListener("dblclick", () => this.drawing?.zoom?.());
    let pressedAt: Range = [0, 0];
    this.plot.over.addEventListener("pointerdown", ({ x, y }) => (pressedAt = [x, y]));
    this.plot.over.addEventListener("pointerup", ({ x, y, offsetX, button }) => {
      if (button > 0 || Math.hypot(x - pressedAt[0], y - pressedAt[1]) >= 4) return;
      this.drawing?.pick?.(this.plot.posToVal(offsetX, "x"), this.near("x"));
    });
  }

  show(drawing: Drawing): void {
    this.drawing = drawing;
    this.plot.setData([drawing.x, [null, null]]);
  }

  destroy(): void {
    this.plot.destroy();
  }

  private near(axis: "x" | "y"): number {
    return Math.abs(this.plot.posToVal(2, axis) - this.plot.posToVal(0, axis));
  }

  private paint(plot: uPlot): void {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    this.drawing?.paint(new Pen(plot, this.drawing));
    ctx.restore();
  }

  private point(plot: uPlot): void {
    const { left = -1, top = -1 } = plot.cursor;
    const near = { x: this.near("x"), y: this.near("y") };
    const lines = left < 0 ? [] : this.drawing?.describe(plot.posToVal(left, "x"), plot.posToVal(top, "y"), near);
    this.tip.replaceChildren(...present(lines ?? []));
    const x = left + plot.over.offsetLeft;
    const fits = x + 16 + this.tip.offsetWidth < this.root.clientWidth;
    this.tip.style.left = `${fits ? x + 16 : Math.max(0, x - 16 - this.tip.offsetWidth)}px`;
    this.tip.style.top = `${top + 24}px`;
  }

  private select(plot: uPlot): void {
    const { left, top, width, height } = plot.select;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (width < 4) return;
    const y: Range = [plot.posToVal(top + height, "y"), plot.posToVal(top, "y")];
    const isBox = height < plot.over.clientHeight - 1;
    this.drawing?.zoom?.([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")], isBox ? y : undefined);
  }
}
