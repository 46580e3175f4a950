import { el } from "../shared/dom";
import type { CounterType, History } from "../shared/schema";
import { bytes, counted } from "../shared/units";
import type { Status } from "./data";
import { amount, reading } from "./widgets";

function tile(label: string, value: Node | string, detail: string, classes = ""): HTMLElement {
  return el(`div.tile${classes}`, el("span.muted", label), el("strong", value), el("span.detail.muted", detail));
}

function known(values: (number | null)[]): number[] {
  return values.filter((value) => value !== null);
}

function sum(values: (number | null)[]): number | null {
  return known(values).length ? known(values).reduce((a, b) => a + b) : null;
}

function words(name: string): string {
  return name.replaceAll("_", " ");
}

function countersOf({ counters, counter_types }: Status, ...classes: CounterType["class"][]): [string, number][] {
  return Object.entries(counters).filter(([name]) => classes.some((each) => each === counter_types[name]?.class));
}

function memoryTile({ chips }: Status): HTMLElement {
  const all = chips.map(({ memory }) => memory.dram);
  const qualities = all.map(({ quality, used_bytes }) => (used_bytes === null ? "lossy" : quality));
  const used = sum(all.map(({ used_bytes }) => used_bytes));
  const worst = (["lossy", "approximate"] as const).find((quality) => qualities.includes(quality)) ?? "exact";
  const capacity = sum(all.map(({ capacity_bytes }) => capacity_bytes));
  return tile("DRAM in use", amount(used, used === null ? "untracked" : worst), `of ${bytes(capacity)}`);
}

function sensorTiles({ chips }: Status): HTMLElement[] {
  const answering = chips.filter(({ telemetry }) => telemetry.current);
  const degrees = known(answering.map(({ telemetry }) => telemetry.temperature_celsius));
  const watts = known(answering.map(({ telemetry }) => telemetry.power_watts));
  const hottest = answering.find(({ telemetry }) => telemetry.temperature_celsius === Math.max(...degrees));
  return [
    tile("Hottest", reading(hottest?.telemetry.temperature_celsius ?? null, "°C"), hottest ? `chip ${hottest.index}` : ""),
    tile("Power", reading(sum(watts), "W"), `from ${counted(watts.length, "chip")}`),
  ];
}

/** A daemon counts all failures since it started. The period shown has more if it is older, or if there is no daemon. */
function failureTile(status: Status, history: History | undefined): HTMLElement {
  const verdicts = countersOf(status, "failure");
  const sinceStart = sum(verdicts.map(([, count]) => count));
  const inPeriod = history ? (sum(history.failures.map(({ count }) => count)) ?? 0) : null;
  const seen = verdicts.filter(([, count]) => count > 0).map(([name, count]) => `${count} ${words(name.slice(name.indexOf("_") + 1))}`);
  const [total, detail] =
    sinceStart !== null && sinceStart >= (inPeriod ?? 0) ? [sinceStart, seen.join(", ") || "since the daemon started"] : [inPeriod, "in this period"];
  return tile("Failures", String(total ?? "N/A"), detail, total ? ".bad" : "");
}

/** The Tenstorrent chips of a host, in five figures. */
export function summaryTiles(status: Status, history: History | undefined): HTMLElement[] {
  const { chips, processes } = status;
  const held = new Set(processes.flatMap((process) => process.chips.map(({ index }) => index)));
  const holders = `${processes.length} ${processes.length === 1 ? "process" : "processes"}`;
  return [tile("Chips held", `${held.size} of ${chips.length}`, holders), memoryTile(status), ...sensorTiles(status), failureTile(status, history)];
}

/** What could not be seen, what was lost or refused, and the hazards. */
export function notes(status: Status): HTMLElement[] {
  const line = (title: string, ...classes: CounterType["class"][]) => {
    const raised = countersOf(status, ...classes).filter(([, count]) => count > 0);
    const list = raised.map(([name, count]) => `${words(name)} ${count.toLocaleString("en")}`);
    return list.length ? [`${title}: ${list.join(" · ")}`] : [];
  };
  const lines = [...status.notices, ...line("lost or refused", "missing", "loss", "refusal"), ...line("found", "hazard")];
  return lines.map((text) => el("p.note.muted", el("span.sentence", text)));
}
