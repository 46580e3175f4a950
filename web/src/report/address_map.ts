import { type ChartGroup, drawRule } from "../shared/chart";
import { el } from "../shared/dom";
import { themed } from "../shared/theme";
import { address, bytes, duration } from "../shared/units";
import type { AddressGrid, Pool } from "./data";
import type { Sites } from "./sites";

export const FREE = -1;

/** The site of each cell. */
export function expand(runs: number[], count: number): Int32Array {
  const cells = new Int32Array(count);
  for (let i = 0, at = 0; i < runs.length; i += 2) cells.fill(runs[i] ?? FREE, at, (at += runs[i + 1] ?? 0));
  return cells;
}

/** One pixel for each cell, with the first row at the bottom. */
export function paint(cells: Int32Array, columns: number, sites: Sites): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  canvas.width = columns;
  canvas.height = cells.length / columns;
  const context = canvas.getContext("2d");
  for (let from = 0, to = 1; context && from < cells.length; from = to++) {
    const site = cells[from] ?? FREE;
    while (to % columns !== 0 && cells[to] === site) to++;
    if (site === FREE) continue;
    context.fillStyle = sites.colour(sites.at(site));
    context.fillRect(from % columns, canvas.height - 1 - Math.floor(from / columns), to - from, 1);
  }
  return canvas;
}

/** Which site held which addresses, over time. */
export function addressMap(pool: Pool, grid: AddressGrid, marks: number[], sites: Sites, charts: ChartGroup) {
  const cells = expand(grid.runs, grid.columns * grid.rows);
  const picture = paint(cells, grid.columns, sites);
  const addressOf = (row: number) => {
    const unfolded = grid.low + row * grid.bytes_per_row;
    return address(unfolded < grid.fold ? unfolded : unfolded + grid.skipped);
  };
  const fold = grid.skipped > 0 ? ` The dashed row stands for ${bytes(grid.skipped)} that was never used.` : "";
  const readout = el("div.row.readout", el("span.muted", `A row is ${bytes(grid.bytes_per_row)} per bank.${fold}`));

  const plot = el("div.address-map");
  charts.add(plot, {
    height: grid.rows > 100 ? 280 : 200,
    from: pool.from,
    to: pool.to,
    data: [[pool.from, pool.to], [null, null]],
    series: [{}],
    y: { space: 48, values: (_, rows) => rows.map(addressOf) },
    yRange: [0, grid.rows],
    draw: (chart) => {
      const { ctx, bbox } = chart;
      const left = chart.valToPos(pool.from, "x", true);
      ctx.save();
      ctx.beginPath();
      ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
      ctx.clip();
      ctx.imageSmoothingEnabled = false;
      ctx.drawImage(picture, left, bbox.top, chart.valToPos(pool.to, "x", true) - left, bbox.height);
      ctx.restore();
      if (fold) drawRule(chart, "y", (grid.fold - grid.low) / grid.bytes_per_row, themed("muted"));
      for (const time of marks) drawRule(chart, "x", time, themed("danger"));
    },
    point: (seconds, row) => {
      const column = Math.floor(((seconds - pool.from) / (pool.to - pool.from)) * grid.columns);
      const site = cells[Math.floor(row) * grid.columns + Math.min(column, grid.columns - 1)] ?? FREE;
      const where = el("span.muted", `${addressOf(row)} at ${duration(seconds)}`);
      readout.replaceChildren(where, site === FREE ? "free" : sites.label(sites.at(site)));
    },
  });
  return el("div", plot, readout);
}
