import { el, table } from "../shared/dom";
import type { History, Identity, Kind, Process } from "../shared/schema";
import { siteLabel } from "../shared/site";
import { bytes, counted } from "../shared/units";
import { get } from "./api";
import { KINDS, type Status } from "./data";
import { deviceCards } from "./devices";
import { chosen, hashWith, link, marked } from "./route";
import { notes, summaryTiles } from "./summary";
import { type Line, measures, Samples, Trend } from "./trends";
import { amount, clock, deviceColour, owner, patch, section, type View } from "./widgets";

const DAY = 86400;
const SPANS = { "5 min": 300, "1 h": 3600, "6 h": 6 * 3600, "1 day": DAY, "1 week": 7 * DAY, "30 days": 30 * DAY };
const SHORTEST_SPAN = 10;
const LONGEST_SPAN = 730 * DAY;

/** What the charts cover. It follows the clock unless the address fixes its end. */
function period(now: number) {
  const span = Math.min(LONGEST_SPAN, Math.max(SHORTEST_SPAN, Number(chosen("span")) || SPANS["5 min"]));
  const until = Math.max(0, Number(chosen("until")) || 0);
  const to = until ? Math.min(until, now) : now;
  return { span, from: to - span, to, live: !until };
}

function periodChoice(from: number, to: number, now: number) {
  return { span: String(Math.round(to - from)), until: to >= now ? null : String(Math.round(to)) };
}

function historyPath(now: number): string {
  const { span, to } = period(now);
  const before = Math.floor(now - to);
  return `api/v1/history?since=${Math.ceil(span)}s${before > 0 ? `&before=${before}s` : ""}`;
}

function chosenKind(): Kind {
  return KINDS.find((kind) => kind === chosen("kind")) ?? "dram";
}

function controls(now: number): HTMLElement[] {
  const { span, from, to, live } = period(now);
  const move = (title: string, start: number, end: number) => link("pill", periodChoice(start, end, now), title);
  const kinds = KINDS.map((kind) => marked(link("pill", { kind }, kind.toUpperCase()), kind === chosenKind()));
  const spans = Object.entries(SPANS).map(([title, seconds]) =>
    marked(link("pill", { span: String(seconds), until: null }, title), live && seconds === span),
  );
  const moves = [
    move("Earlier", from - span / 2, to - span / 2),
    move("Later", from + span / 2, to + span / 2),
    move("Zoom in", from + span / 2, to),
    move("Zoom out", from - span, to),
  ];
  const groups = [kinds, spans, moves].map((links) => el("span.group", ...links));
  return live ? groups : [...groups, el("span.muted", `${clock(from)} to ${clock(to)}`)];
}

function command(who: Identity & { job?: string | null }): HTMLElement {
  const text = el("code", who.command ?? "N/A");
  return who.job ? link("", { job: who.job, pool: null, site: null }, text) : text;
}

function incidents(count: number, noun: string): HTMLElement | false {
  return count > 0 && el("span.verdict", counted(count, noun));
}

function processTable({ processes, gpus, chips, run }: Status): HTMLElement {
  const chip = chips.find(({ key }) => key === chosen("chip"));
  const heldBy = (process: Process) => process.chips.filter(({ index }) => !chip || index === chip.index);
  const key = run === undefined ? "used_bytes" : "peak_bytes";
  const fullest = (process: Process, kind: Kind) => {
    const [usage] = heldBy(process)
      .map(({ memory }) => memory[kind])
      .sort((a, b) => (b[key] ?? -1) - (a[key] ?? -1));
    return usage ? amount(usage[key], usage.quality) : "N/A";
  };
  const who = (each: Identity) => [command(each), String(each.pid ?? "N/A"), owner(each)];
  const rows = processes
    .filter((process) => !chip || heldBy(process).length)
    .sort((a, b) => Number(!a.job) - Number(!b.job))
    .map((process) => [
      ...who(process),
      process.chips.length > 8 ? counted(process.chips.length, "chip") : process.chips.map(({ index }) => index).join(", "),
      fullest(process, "dram"),
      fullest(process, "l1"),
      el("span", incidents(process.failure_count, "failure"), incidents(process.hazard_count ?? 0, "hazard")),
    ]);
  for (const gpu of chip ? [] : gpus) {
    rows.push(...gpu.processes.map((each) => [...who(each), `GPU ${gpu.index}`, bytes(each.used_bytes), "", ""]));
  }
  const part = section(
    chip ? `Processes on chip ${chip.index}` : "Processes",
    `${run === undefined ? "In use" : "Peak"} on ${chip ? "this" : "the fullest"} chip.`,
    rows.length ? table(["Command", ">PID", "Owner", "Chips", ">DRAM", ">L1", ""], rows) : el("p.muted", "None."),
  );
  part.classList.add("processes");
  return part;
}

function pastTables({ failures, jobs, more_failures, more_jobs }: History): HTMLElement[] {
  const hint = (more: boolean) => (more ? "The latest of this period; zoom in for others." : "In this period.");
  const failed = failures.map((each) => [
    command(each),
    siteLabel(each.site),
    el("span.verdict", `${each.kind.toUpperCase()}: ${each.cause.replaceAll("_", " ")}`),
    clock(each.last_time),
  ]);
  const ended = jobs.map((each) => [command(each), owner(each), each.state, bytes(each.peak_bytes.dram), clock(each.ended)]);
  return [
    failed.length > 0 && section("Failures", hint(more_failures), table(["Command", "Site", "Cause", ">Time"], failed)),
    ended.length > 0 &&
      section("Ended jobs", hint(more_jobs), table(["Command", "Owner", "State", ">Peak DRAM", ">Ended"], ended)),
  ].filter((part) => part !== false);
}

function linesOf({ chips, gpus }: Status): Line[] {
  const all = [
    ...chips.map(({ key, index }) => ({ id: key, title: `Chip ${index}` })),
    ...gpus.map(({ index }) => ({ id: `gpu${index}`, title: `GPU ${index}` })),
  ].map((line, place) => ({ ...line, colour: deviceColour(place) }));
  const one = all.filter(({ id }) => id === chosen("chip"));
  return one.length ? one : all;
}

/** The whole host: charts, devices, processes, and what failed or ended. */
export class HostView implements View {
  private readonly summary = el("div.summary");
  private readonly controls = el("nav.controls");
  private readonly charts = el("div.trends");
  private readonly overTime = el("section.card", this.controls, this.charts);
  private readonly devices = el("div.devices");
  private readonly tables = el("div.stack");
  readonly root = el("div.stack", this.summary, this.overTime, this.devices, this.tables);

  private trends: Trend[] = [];
  private samples = new Samples();
  private history?: History;
  private status?: Status;
  /** What the charts were made for, and what the history was asked for. */
  private drawn = "";
  private asked = "";

  constructor(private readonly onError: (error: unknown) => void) {}

  update(status: Status): void {
    this.status = status;
    patch(this.devices, deviceCards(status));
    patch(this.tables, [processTable(status), ...(this.history ? pastTables(this.history) : []), ...notes(status)]);
    if (status.run !== undefined) {
      this.summary.remove();
      this.overTime.remove();
      return;
    }
    patch(this.summary, summaryTiles(status));
    patch(this.controls, controls(status.time));
    this.draw(status);
    this.loadHistory(status).catch(this.onError);
  }

  close(): void {
    this.status = undefined;
    this.clearCharts();
  }

  private clearCharts(): void {
    for (const trend of this.trends.splice(0)) trend.destroy();
    this.charts.replaceChildren();
  }

  private draw(status: Status): void {
    const lines = linesOf(status);
    const wanted = JSON.stringify([lines, chosenKind()]);
    if (wanted !== this.drawn) {
      const zoom = (from: number, to: number) => (location.hash = hashWith(periodChoice(from, to, this.status?.time ?? to)));
      this.drawn = wanted;
      this.clearCharts();
      this.trends = measures(chosenKind()).map((measure) => new Trend(this.charts, measure, lines, zoom));
    }
    const { from, to, live } = period(status.time);
    if (live) this.samples.record(status, from);
    for (const trend of this.trends) trend.show(this.samples, from, to);
  }

  /** Asks again when the period changes, and when a job begins, fails or ends. */
  private async loadHistory({ time, processes }: Status): Promise<void> {
    const choice = () => JSON.stringify([chosen("span"), chosen("until")]);
    const wanted = choice() + JSON.stringify(processes.map(({ job, failure_count }) => [job, Math.sign(failure_count)]));
    if (wanted === this.asked) return;
    this.asked = wanted;
    const history = await get<History>(historyPath(time));
    if (this.asked !== wanted || !this.status) return;
    this.history = history;
    // Without a daemon there is no history, and the charts keep what this page has seen.
    if (history.chips.length) this.samples = new Samples(history);
    this.update(this.status);
    this.charts.dataset.interval = String(history.interval_seconds);
  }
}
