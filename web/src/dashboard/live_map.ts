import type uPlot from "uplot";
import { BYTES_AXIS, type Zoom, zoomOf } from "../shared/chart";
import { button, el, swatch } from "../shared/dom";
import type { Site } from "../shared/schema";
import { siteLabel } from "../shared/site";
import { address, bytes } from "../shared/units";
import type { LivePool } from "./data";
import { fittedPlot, themedAxis } from "./trends";

const NARROWEST_BYTES = 256;

export interface LiveMap {
  root: HTMLElement;
  zoom(): Zoom;
  destroy(): void;
}

/** The pool's live buffers along its addresses. With a site's key, the others are faint. */
export function liveMap(
  pool: LivePool,
  [low, high]: [number, number],
  site: string | null,
  colourOf: (site: Site) => string,
  zoom: Zoom,
): LiveMap {
  const styles = pool.sites.map((place) => colourOf(place) + (site === null || place.key === site ? "" : "40"));
  const [area, shown, readout] = [el("div.live-map"), el("code.shown.muted"), el("span")];
  const bounds = ({ scales }: uPlot) => [scales.x?.min ?? low, scales.x?.max ?? high] as const;

  const draw = (plot: uPlot) => {
    const { ctx, bbox } = plot;
    const [from, to] = bounds(plot);
    for (const [index, start, size] of pool.buffers) {
      if (start >= to || start + size <= from) continue;
      const left = plot.valToPos(Math.max(start, from), "x", true);
      const width = plot.valToPos(Math.min(start + size, to), "x", true) - left;
      ctx.fillStyle = styles[index] ?? "";
      ctx.fillRect(left, bbox.top, width > 3 ? width - 1 : Math.max(1, width), bbox.height);
    }
    shown.textContent = `${address(from)} to ${address(to)}`;
  };
  const point = (plot: uPlot) => {
    const { left = -1 } = plot.cursor;
    const at = plot.posToVal(left, "x");
    const buffer = pool.buffers.find(([, start, size]) => start <= at && at < start + size);
    const place = buffer && pool.sites[buffer[0]];
    if (left < 0 || !place) readout.replaceChildren();
    else readout.replaceChildren(swatch(colourOf(place)), siteLabel(place), ` ${bytes(buffer[2])} per bank`);
  };
  const plot = fittedPlot(
    area,
    {
      height: 96,
      padding: [0, 40, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false } },
      scales: { x: { time: false }, y: { range: [0, 1] } },
      axes: [
        { ...themedAxis(), ...BYTES_AXIS, size: 28, space: 120, values: (_, ticks) => ticks.map(address) },
        { show: false },
      ],
      series: [{}, {}],
      hooks: { draw: [draw], setCursor: [point] },
    },
    [[low, high], [null, null]],
  );

  const show = (from: number, to: number) => {
    const size = Math.min(high - low, Math.max(NARROWEST_BYTES, to - from));
    const min = Math.max(low, Math.min(from, high - size));
    plot.setScale("x", { min, max: min + size });
  };
  // Moves each end by a share of what is shown.
  const move = (title: string, start: number, end: number) => {
    const step = () => {
      const [from, to] = bounds(plot);
      show(from + start * (to - from), to + end * (to - from));
    };
    return button("pill", step, title);
  };
  const first = pool.buffers.reduce((least, [, start]) => Math.min(least, start), high);
  const last = pool.buffers.reduce((most, [, start, size]) => Math.max(most, start + size), low);
  const buttons = [
    button("pill", show.bind(null, low, high), "All"),
    button("pill", show.bind(null, first, last), "In use"),
    move("Zoom in", 0.25, -0.25),
    move("Zoom out", -0.5, 0.5),
    move("Lower", -0.5, -0.5),
    move("Higher", 0.5, 0.5),
  ];
  if (zoom) show(zoom.min, zoom.max);
  return {
    root: el("div", area, el("div.row", el("span.group", ...buttons), shown, readout)),
    zoom: () => zoomOf(plot, low, high),
    destroy: plot.destroy.bind(plot),
  };
}
