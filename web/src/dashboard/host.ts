import { el, keyed, section, table } from "../shared/dom";
import { incidents } from "../shared/incidents";
import { keepingPlace } from "../shared/place";
import { choose, chosen, link, marked, NO_JOB, revealResult } from "../shared/route";
import type { History, Identity, Kind, Process } from "../shared/schema";
import { siteLabel } from "../shared/site";
import { bytes, clock, counted, zone, zonedClock } from "../shared/units";
import { get } from "./api";
import { KINDS, type Status } from "./data";
import { deviceCards, walkByArrows } from "./devices";
import { notes, summaryTiles } from "./summary";
import { type Line, measures, Samples, Trend } from "./trends";
import { amount, deviceColour, owner, patch, type Report, type View } from "./widgets";

const DAY = 86400;
const SPANS = { "5 min": 300, "1 h": 3600, "6 h": 6 * 3600, "1 day": DAY, "1 week": 7 * DAY, "30 days": 30 * DAY };
const SHORTEST_SPAN = 10;
/** The history is read again this often, or at each of its own intervals if those are longer. */
const HISTORY_SECONDS = 5;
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
  return [...groups, el("span.muted", live ? `Times are in ${zone(now)}.` : `${clock(from)} to ${zonedClock(to)}`)];
}

function command(who: Identity & { job?: string | null }): HTMLElement {
  const text = el("code", who.command ?? "N/A");
  return who.job ? keyed(who.job, link("", { ...NO_JOB, job: who.job }, text)) : text;
}

function untracked({ source, pid, age_seconds }: Process): HTMLElement | false {
  if (source !== "allocator") return false;
  const note = el("span.muted", age_seconds === null ? "no tracker" : `no tracker, ${age_seconds.toFixed(0)} s old`);
  note.title = `ttmem attach ${pid ?? "PID"} adds lines, peaks and failures.`;
  return note;
}

function processTable({ processes, gpus, chips, run }: Status): HTMLElement {
  const chip = chips.find(({ key }) => key === chosen("chip"));
  const heldBy = (process: Process) => process.chips.filter(({ index }) => !chip || index === chip.index);
  const key = run === undefined ? "used_bytes" : "peak_bytes";
  const fullest = (process: Process, kind: Kind) => {
    const [usage] = heldBy(process)
      .map(({ memory }) => memory[kind])
      .sort((a, b) => (b[key] ?? -1) - (a[key] ?? -1));
    return usage ? amount(usage[key], run === undefined ? usage.quality : usage.peak_quality) : "N/A";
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
      el("span", ...incidents(process.failure_count, process.hazard_count), untracked(process)),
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
    el("span.verdict", `${each.kind.toUpperCase()}: ${(each.verdict ?? each.cause).replaceAll("_", " ")}`),
    zonedClock(each.last_time),
  ]);
  const ended = jobs.map((each) => [
    command(each),
    owner(each),
    el("span", `${each.state} `, ...incidents(each.failure_count, each.hazard_count)),
    amount(each.peak_bytes.dram, each.peak_quality ?? "exact"),
    zonedClock(each.ended),
  ]);
  return [
    failed.length > 0 && section("Failures", hint(more_failures), table(["Command", "Site", "Cause", ">Time"], failed)),
    ended.length > 0 &&
      section("Ended jobs", hint(more_jobs), table(["Command", "Owner", "State", ">Peak DRAM", ">Ended"], ended)),
  ].filter((part) => part !== false);
}

/** The devices that are there, in their colours, and then those that are gone but have readings in the period. */
function linesOf({ chips, gpus }: Status, samples: Samples, from: number, to: number): Line[] {
  const there = [...chips.map(({ key }) => key), ...gpus.map(({ index }) => `gpu${index}`)];
  const all = [...new Set([...there, ...samples.idsBetween(from, to)])].map((id, place) => ({
    id,
    title: `${samples.titles.get(id) ?? id}${there.includes(id) ? "" : " (gone)"}`,
    colour: deviceColour(place),
  }));
  const one = all.filter(({ id }) => id === chosen("chip"));
  return one.length ? one : all;
}

/** The whole host: charts, devices, processes, and what failed or ended. */
export class HostPage implements View {
  private readonly summary = el("div.summary");
  private readonly controls = el("nav.controls");
  private readonly charts = el("div.trends");
  private readonly overTime = el("section.card", this.controls, this.charts);
  private readonly devices = el("div.devices");
  private readonly tables = el("div.stack");
  readonly root = el("div.stack", this.summary, this.overTime, this.devices, this.tables);

  private trends: Trend[] = [];
  private samples: Samples;
  private history?: History;
  private status?: Status;
  /** What the charts were made for, and what the history was asked for. */
  private drawn = "";
  private asked = "";
  private waiting = false;

  constructor(
    private readonly seen: Samples,
    private readonly report: Report,
  ) {
    this.samples = Samples.joined(undefined, seen);
    walkByArrows(this.devices);
  }

  update(status: Status): void {
    this.status = status;
    this.summary.hidden = this.overTime.hidden = status.run !== undefined;
    keepingPlace(this.root, () => {
      patch(this.devices, deviceCards(status));
      patch(this.tables, [processTable(status), ...(this.history ? pastTables(this.history) : []), ...notes(status)]);
      patch(this.summary, summaryTiles(status, this.history));
      patch(this.controls, controls(status.time));
    });
    revealResult();
    if (status.run !== undefined) return;
    this.draw(status);
    this.askForHistory(status);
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
    const { from, to, live } = period(status.time);
    if (live) this.samples.record(status, from);
    const lines = linesOf(status, this.samples, from, to);
    const wanted = JSON.stringify([lines, chosenKind()]);
    if (wanted !== this.drawn) {
      const zoom = (begin: number, end: number) => {
        choose(periodChoice(begin, end, this.status?.time ?? end));
      };
      this.drawn = wanted;
      this.clearCharts();
      this.trends = measures(chosenKind()).map((measure) => new Trend(this.charts, measure, lines, zoom));
    }
    for (const trend of this.trends) trend.show(this.samples, from, to);
  }

  /** A job may begin, fail and end between two statuses, so their changes are not the only reason to ask. */
  private askForHistory({ time, processes, counters, counter_types }: Status): void {
    const failures = Object.entries(counters).filter(([name]) => counter_types[name]?.class === "failure");
    const tick = period(time).live && Math.floor(time / Math.max(HISTORY_SECONDS, this.history?.interval_seconds ?? 0));
    const wanted = JSON.stringify([chosen("span"), chosen("until"), failures, tick, processes.map((each) => [each.job, each.failure_count])]);
    if (wanted === this.asked || this.waiting) return;
    this.waiting = true;
    const read = async () => {
      const history = await get<History>(historyPath(time)).finally(() => (this.waiting = false));
      if (!this.status) return;
      [this.asked, this.history, this.samples] = [wanted, history, Samples.joined(history, this.seen)];
      this.update(this.status);
      this.charts.dataset.interval = String(history.interval_seconds);
    };
    void this.report(read());
  }
}
