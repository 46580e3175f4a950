import type uPlot from "uplot";
import { el, swatch } from "../shared/dom";
import { fittedPlot, POWERS_OF_TWO, themedAxis } from "../shared/plot";
import type { BytesByKind, History, Kind } from "../shared/schema";
import { bytes, clock } from "../shared/units";
import { KINDS, type Sensors, type Status } from "./data";
import { reading } from "./widgets";

/** Lines break where nobody looked for this many intervals. */
const GAP_INTERVALS = 5;
const KEPT_SECONDS = 3600;
const READOUT_LINES = 3;

interface Sample extends Sensors {
  used_bytes: Partial<BytesByKind>;
}

export interface Line {
  id: string;
  title: string;
  colour: string;
}

function higher(a: number | null | undefined, b: number | null | undefined): number | null {
  return a == null || b == null ? (a ?? b ?? null) : Math.max(a, b);
}

/** The highest readings of each device in each interval. */
export class Samples {
  private readonly rows = new Map<number, Map<string, Sample>>();
  /** By id, of all that have been seen, in that order. A mock chip is gone with its job, but its line stays. */
  readonly titles = new Map<string, string>();

  constructor(private readonly interval = 1) {}

  /** The history, continued by what the page has seen. */
  static joined(history: History | undefined, seen: Samples): Samples {
    const all = new Samples(Math.max(1, history?.chips.length ? history.interval_seconds : 1));
    for (const [id, title] of seen.titles) all.titles.set(id, title);
    for (const { name, key, samples } of history?.chips ?? []) {
      if (!all.titles.has(key)) all.titles.set(key, name);
      for (const each of samples) all.add(key, each.time, each);
    }
    for (const [time, row] of seen.rows) for (const [id, sample] of row) all.add(id, time, sample);
    return all;
  }

  record({ time, chips, gpus }: Status, keepFrom = time - KEPT_SECONDS): void {
    for (const { key, index, memory, telemetry } of chips) {
      const sensors = telemetry.current ? telemetry : { temperature_celsius: null, power_watts: null };
      const used_bytes = Object.fromEntries(KINDS.map((kind) => [kind, memory[kind].used_bytes]));
      this.titles.set(key, `Chip ${index}`);
      this.add(key, time, { temperature_celsius: sensors.temperature_celsius, power_watts: sensors.power_watts, used_bytes });
    }
    for (const gpu of gpus) {
      this.titles.set(`gpu${gpu.index}`, `GPU ${gpu.index}`);
      this.add(`gpu${gpu.index}`, time, { ...gpu, used_bytes: { dram: gpu.used_bytes } });
    }
    for (const start of this.rows.keys()) if (start < keepFrom - this.interval) this.rows.delete(start);
  }

  /** Those with a reading in the period. */
  idsBetween(from: number, to: number): Set<string> {
    const ids = new Set<string>();
    for (const [time, row] of this.rows) if (from - this.interval <= time && time <= to) for (const id of row.keys()) ids.add(id);
    return ids;
  }

  columns(lines: Line[], pick: (sample: Sample) => number | null): uPlot.AlignedData {
    const times = [...this.rows.keys()]
      .sort((a, b) => a - b)
      .flatMap((time, i, all) => ((all[i + 1] ?? 0) - time > GAP_INTERVALS * this.interval ? [time, time + 0.5] : time));
    const value = (sample: Sample | undefined) => (sample ? pick(sample) : null);
    return [times, ...lines.map(({ id }) => times.map((time) => value(this.rows.get(time)?.get(id))))];
  }

  private add(id: string, time: number, sample: Sample): void {
    const start = time - (time % this.interval);
    const row = this.rows.get(start) ?? new Map<string, Sample>();
    const old = row.get(id);
    const merged = old && {
      used_bytes: Object.fromEntries(KINDS.map((kind) => [kind, higher(old.used_bytes[kind], sample.used_bytes[kind])])),
      temperature_celsius: higher(old.temperature_celsius, sample.temperature_celsius),
      power_watts: higher(old.power_watts, sample.power_watts),
    };
    this.rows.set(start, row.set(id, merged ?? sample));
  }
}

interface Measure {
  title: string;
  pick: (sample: Sample) => number | null;
  format: (value: number) => string;
  axis: uPlot.Axis;
}

export function measures(kind: Kind): Measure[] {
  const sensor = (title: string, unit: string, pick: Measure["pick"]): Measure => {
    const format = (value: number) => reading(value, unit);
    return { title, pick, format, axis: { size: 56, values: (_, ticks) => ticks.map(format) } };
  };
  const pick = (sample: Sample) => sample.used_bytes[kind] ?? null;
  return [
    { title: `${kind.toUpperCase()} in use`, pick, format: bytes, axis: { incrs: POWERS_OF_TWO, values: (_, ticks) => ticks.map(bytes), size: 72 } },
    sensor("Temperature", "°C", (sample) => sample.temperature_celsius),
    sensor("Power", "W", (sample) => sample.power_watts),
  ];
}

/** One measure over time, with a line for each device. */
export class Trend {
  private readonly plot: uPlot;
  private readonly readout = el("div.row.legend");

  constructor(
    parent: HTMLElement,
    private readonly measure: Measure,
    private readonly lines: Line[],
    zoom: (from: number, to: number) => void,
  ) {
    const area = el("div");
    parent.append(el("figure.trend", el("h3", measure.title), area, this.readout));
    const tick = (time: number, step: number) =>
      clock(time).slice(...(step < 60 ? [11] : step < 86400 ? [11, 16] : [5, 10]));
    // Ticks with no seconds are narrower, and may stand closer.
    const space: uPlot.Axis.Space = (_, __, from, to, width) => Math.max(45, Math.min(70, Math.floor((60 * width) / (to - from))));
    const setSelect = (plot: uPlot) => {
      const { left, width } = plot.select;
      plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
      if (width > 2) zoom(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    };
    const options: Omit<uPlot.Options, "width"> = {
      height: 190,
      padding: [10, 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false } },
      scales: { y: { range: (_, __, high) => [0, Math.max(high * 1.15, 8)] } },
      axes: [
        { ...themedAxis(), size: 30, gap: 9, space, values: (_, ticks, __, ___, step) => ticks.map((t) => tick(t, step)) },
        { ...themedAxis(), ...measure.axis },
      ],
      series: [{}, ...lines.map(({ colour }) => ({ stroke: colour, width: lines.length > 8 ? 1 : 2, points: { show: false } }))],
      hooks: { setSelect: [setSelect], setCursor: [this.describe.bind(this)] },
    };
    this.plot = fittedPlot(area, options, [[], ...lines.map(() => [])]);
  }

  show(samples: Samples, from: number, to: number): void {
    this.plot.batch(() => {
      this.plot.setData(samples.columns(this.lines, this.measure.pick), false);
      this.plot.setScale("x", { min: from, max: to });
    });
    this.describe(this.plot);
  }

  destroy(): void {
    this.plot.destroy();
  }

  /** Names the highest lines under the pointer, or else by their last readings. */
  private describe({ cursor, data }: uPlot): void {
    const valueOf = (values: ArrayLike<number | null | undefined> = []) =>
      cursor.idx == null ? Array.from(values).filter((value) => value != null).at(-1) : values[cursor.idx];
    const highest = this.lines
      .map((line, i) => ({ ...line, value: valueOf(data[i + 1]) ?? -1 }))
      .filter(({ value }) => value >= 0)
      .sort((a, b) => b.value - a.value)
      .slice(0, READOUT_LINES)
      .map(({ colour, title, value }) => el("span", swatch(colour), `${title} `, el("strong", this.measure.format(value))));
    this.readout.replaceChildren(...(highest.length ? highest : ["no readings"]));
  }
}
