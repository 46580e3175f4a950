import uPlot from "uplot";
import { themed } from "./theme";
import { bytes, duration } from "./units";

export interface Chart {
  height: number;
  /** The whole span, in seconds. */
  from: number;
  to: number;
  data: uPlot.AlignedData;
  series: uPlot.Series[];
  y: uPlot.Axis;
  yRange: uPlot.Scale.Range;
  /** Paints over the series. */
  draw: (plot: uPlot) => void;
  /** Told where the pointer is, in the units of the axes. */
  point: (seconds: number, y: number) => void;
}

/** An axis of sizes, with its ticks at powers of two. */
export const BYTES_AXIS: uPlot.Axis = {
  incrs: Array.from({ length: 50 }, (_, power) => 2 ** power),
  values: (_, ticks) => ticks.map(bytes),
};

export type Zoom = { min: number; max: number } | undefined;

/** The part of the x axis that is shown, unless that is all of it. */
export function zoomOf({ scales }: uPlot, from: number, to: number): Zoom {
  const { min = from, max = to } = scales.x ?? {};
  return min > from || max < to ? { min, max } : undefined;
}

/** Charts over one span of time, which share their cursor and their zoom, and follow their parents' width. */
export class ChartGroup {
  private readonly plots: uPlot[] = [];
  private whole: [number, number] = [0, 0];
  private readonly resizer = new ResizeObserver(() => {
    for (const plot of this.plots) {
      plot.setSize({ width: plot.root.parentElement?.clientWidth ?? plot.width, height: plot.height });
    }
  });

  add(parent: HTMLElement, chart: Chart): void {
    const axis = {
      stroke: themed("muted"),
      grid: { stroke: themed("line"), width: 1 },
      ticks: { show: false },
    };
    const options: uPlot.Options = {
      width: 800,
      height: chart.height,
      padding: [10, 24, 0, 0],
      legend: { show: false },
      cursor: { sync: { key: "time" }, y: false, points: { show: false } },
      scales: {
        x: { time: false, range: (_, low, high) => [Math.max(low, chart.from), Math.min(high, chart.to)] },
        y: { range: chart.yRange },
      },
      axes: [
        { ...axis, size: 28, space: 110, values: (_, ticks) => ticks.map(duration) },
        { ...axis, size: 96, ...chart.y },
      ],
      series: [{}, ...chart.series],
      hooks: {
        draw: [chart.draw],
        setCursor: [
          (plot) => {
            const { left = -1, top = -1 } = plot.cursor;
            if (left >= 0 && plot.over.matches(":hover")) {
              chart.point(plot.posToVal(left, "x"), plot.posToVal(top, "y"));
            }
          },
        ],
      },
    };
    this.whole = [Math.max(chart.from, chart.data[0][0] ?? 0), Math.min(chart.to, chart.data[0].at(-1) ?? 0)];
    this.plots.push(new uPlot(options, chart.data, parent));
    this.resizer.observe(parent);
  }

  get zoom(): Zoom {
    const last = this.plots.at(-1);
    return last && zoomOf(last, ...this.whole);
  }

  set zoom(zoom: Zoom) {
    if (zoom) for (const plot of this.plots) plot.setScale("x", zoom);
  }

  clear(): void {
    this.resizer.disconnect();
    for (const plot of this.plots.splice(0)) plot.destroy();
  }
}

/** A dashed line across the plot, at `value` on one of its axes. */
export function drawRule(plot: uPlot, axis: "x" | "y", value: number, colour: string): void {
  const { ctx, bbox } = plot;
  const at = plot.valToPos(value, axis, true);
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  ctx.beginPath();
  ctx.moveTo(axis === "x" ? at : 0, axis === "x" ? 0 : at);
  ctx.lineTo(axis === "x" ? at : ctx.canvas.width, axis === "x" ? ctx.canvas.height : at);
  ctx.setLineDash([5, 4]);
  ctx.lineWidth = 1.5 * devicePixelRatio;
  ctx.strokeStyle = colour;
  ctx.stroke();
  ctx.restore();
}
