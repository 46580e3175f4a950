import uPlot from "uplot";
import { BYTES_AXIS, type ChartGroup, drawRule } from "../shared/chart";
import { el, swatch } from "../shared/dom";
import { themed } from "../shared/theme";
import { bytes, duration } from "../shared/units";
import type { Pool } from "./data";
import type { Sites } from "./sites";

/** The pool's use over time, with its largest sites. `marks` are the times of its failures. */
export function timeline(pool: Pool, marks: number[], sites: Sites, charts: ChartGroup): HTMLElement {
  const { start, step, high } = pool.timeline;
  const lines = [
    { label: el("span", swatch(themed("accent")), "all"), colour: themed("accent"), values: high },
    ...pool.timeline.sites.map(({ site, high }) => ({
      label: sites.label(sites.at(site)),
      colour: sites.colour(sites.at(site)),
      values: high,
    })),
  ].map((line) => ({ ...line, readout: el("strong") }));
  const moment = el("span.muted");

  const point = (seconds: number) => {
    const index = Math.max(0, Math.min(high.length - 1, Math.floor((seconds - start) / step)));
    moment.textContent = `at ${duration(seconds)}`;
    for (const line of lines) line.readout.textContent = bytes(line.values[index] ?? null);
  };
  point(pool.peak_time);

  // A step is drawn from its point to the next, so the last needs one more.
  const closed = (values: number[]) => [...values, values.at(-1) ?? 0];
  const plot = el("div.timeline");
  charts.add(plot, {
    height: 240,
    from: pool.from,
    to: pool.to,
    data: [closed(high).map((_, i) => start + i * step), ...lines.map((line) => closed(line.values))],
    series: lines.map(({ colour }, i) => ({
      stroke: colour,
      width: i === 0 ? 2 : 1.5,
      fill: i === 0 ? `${colour}22` : undefined,
      paths: uPlot.paths.stepped?.({ align: 1 }),
      points: { show: false },
    })),
    y: BYTES_AXIS,
    yRange: [0, pool.peak * 1.08 || 1],
    draw: (chart) => {
      if (pool.capacity !== null) drawRule(chart, "y", pool.capacity, themed("muted"));
      for (const time of marks) drawRule(chart, "x", time, themed("danger"));
    },
    point,
  });
  const legend = lines.map((line) => el("span", line.label, " ", line.readout));
  return el("div", plot, el("div.row.readout", moment, ...legend));
}
