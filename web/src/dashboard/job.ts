import { addressMap } from "../report/address_map";
import type { Job, Pool } from "../report/data";
import { failureCard } from "../report/failure";
import { hazardCard, traceTable } from "../report/traces";
import { callerRows, Sites } from "../report/sites";
import { timeline } from "../report/timeline";
import { ChartGroup, type Zoom } from "../shared/chart";
import { button, el, figure, table } from "../shared/dom";
import type { Holder } from "../shared/schema";
import { siteLabel, siteName, sourceLine } from "../shared/site";
import { Colours } from "../shared/theme";
import { address, bytes, counted, duration } from "../shared/units";
import { get } from "./api";
import type { JobPage, LivePool } from "./data";
import { type LiveMap, liveMap } from "./live_map";
import { rememberPlace } from "./place";
import { chosen, link, marked } from "./route";
import { meter, owner, section, type View } from "./widgets";

const MOST_ROWS = 200;
/** A job is read no more often than this, nor for more than one part in so many of the time. */
const RELOAD_MS = 1500;
const RELOAD_SHARE = 10;

function poolTab(pool: Pool, live: LivePool | undefined, current: boolean): HTMLElement {
  const used = live?.held_bytes ?? 0;
  const tab = link(
    "pool",
    { pool: String(pool.id), site: null },
    el("span", el("strong", pool.kind), " ", el("span.muted", `${pool.chips} · ${bytes(used)} live`)),
    el("span", el("strong.peak", bytes(pool.peak)), el("span.muted", ` peak of ${bytes(pool.capacity)}`)),
    meter({ used_bytes: pool.peak, capacity_bytes: pool.capacity, quality: "exact" }),
  );
  tab.dataset.key = `pool ${pool.id}`;
  return marked(tab, current);
}

function leakTable({ leaks, certain, notices }: JobPage): HTMLElement {
  const rows = leaks.map((leak) => [
    el("span", siteLabel(leak.site), sourceLine(leak.site)),
    leak.kind.toUpperCase(),
    leak.may_be_load ? "growing, or a load" : leak.reason,
    String(leak.count),
    bytes(leak.used_bytes),
    leak.bytes_per_second === null ? "N/A" : `${bytes(Math.round(leak.bytes_per_second))}/s`,
  ]);
  const headings = ["Site", "Kind", "Why", ">Buffers", ">Used", ">Growth"];
  const none = certain ? "None found." : "Cannot tell.";
  const doubts = notices.map((notice) => el("p.note.sentence", notice));
  return section("Leaks", rows.length ? "" : none, rows.length > 0 && table(headings, rows), ...doubts);
}

function bufferTable(pool: LivePool, { site, count }: Holder): HTMLElement {
  const matches = pool.sites.map(({ key }) => key === site.key);
  const rows = pool.buffers
    .filter(([index]) => matches[index])
    .slice(0, MOST_ROWS)
    .map(([, start, perBank, used, age, label]) => [
      el("span", el("code", address(start)), " ", label),
      bytes(perBank),
      bytes(used),
      duration(age),
    ]);
  const hint = `${count > rows.length ? `The largest ${rows.length} of ` : ""}${counted(count, "buffer")} from ${siteName(site)}`;
  const part = section("Buffers", hint, table(["Address", ">Per bank", ">Used", ">Age"], rows));
  part.classList.add("buffers");
  return part;
}

/** One job, read again while it runs: the report's parts, with its live sites, buffers and leaks. */
export class JobView implements View {
  readonly root = el("div.stack");
  private readonly charts = new ChartGroup();
  private readonly colours = new Colours();
  private map?: LiveMap;
  private peak?: { key: string; part: HTMLElement };
  private page?: JobPage;
  private drawn = "";
  private drawnPool?: number;
  private nextLoad = 0;
  private paused = false;
  private closed = false;

  constructor(
    private readonly id: string,
    private readonly onError: (error: unknown) => void,
  ) {}

  update(): void {
    if (this.page && this.drawn !== location.hash) this.draw(this.page);
    if (performance.now() >= this.nextLoad && !this.held()) this.load().catch(this.onError);
  }

  close(): void {
    this.closed = true;
    this.clearCharts();
  }

  /** A redraw would spoil a click, a selection or a reading under the pointer. */
  private held(): boolean {
    const selecting = getSelection()?.isCollapsed === false;
    return !!this.page && (this.paused || selecting || this.root.querySelector(":active, .u-over:hover") !== null);
  }

  private clearCharts(): void {
    this.charts.clear();
    this.map?.destroy();
    this.map = undefined;
  }

  private async load(): Promise<void> {
    const began = performance.now();
    let again = this.page !== undefined; // A job that was never there is not asked for twice.
    this.nextLoad = Infinity;
    try {
      const page = await get<JobPage>(`model/v1/dashboard/${encodeURIComponent(this.id)}`);
      if (this.closed || this.held()) return;
      again = page.report.jobs[0]?.state === "running";
      this.draw((this.page = page));
    } finally {
      if (again) this.nextLoad = began + Math.max(RELOAD_MS, (performance.now() - began) * RELOAD_SHARE);
    }
  }

  private draw(page: JobPage): void {
    const [job] = page.report.jobs;
    if (!job) return;
    const wanted = chosen("pool") ?? String(this.drawnPool ?? job.failures.at(-1)?.why.pool);
    const pool = job.pools.find(({ id }) => String(id) === wanted) ?? job.pools[0];
    const restorePlace = rememberPlace(this.root);
    const [timeZoom, mapZoom] = pool?.id === this.drawnPool ? [this.charts.zoom, this.map?.zoom()] : [];
    this.drawn = location.hash;
    this.drawnPool = pool?.id;
    this.clearCharts();

    const sites = new Sites(page.report, this.colours);
    for (const holder of pool?.at_peak.holders ?? []) sites.colour(holder.site);
    const liveOf = (wanted?: Pool) => page.pools.find(({ id }) => id === wanted?.id);
    const live = liveOf(pool);
    this.root.replaceChildren(
      this.header(page, job),
      ...job.hazards.map(hazardCard),
      ...job.failures.map((each, i, all) => failureCard(each, sites, i === all.length - 1)),
      el("nav.pools", ...job.pools.map((each) => poolTab(each, liveOf(each), each === pool))),
      ...(live ? this.liveSections(live, sites, mapZoom) : []),
      leakTable(page),
      ...(pool ? this.pastSections(job, pool, sites) : []),
      ...(job.traces.length ? [section("Traces", "Sizes are on each chip.", traceTable(job.traces))] : []),
    );
    this.charts.zoom = timeZoom;
    restorePlace();
  }

  private header({ identity, report }: JobPage, job: Job): HTMLElement {
    const toggle = () => {
      this.paused = !this.paused;
      pause.setAttribute("aria-pressed", String(this.paused));
    };
    const pause: HTMLElement = button("pill", toggle, "Pause");
    pause.setAttribute("aria-pressed", String(this.paused));
    return el(
      "section.card",
      el("div.title", el("h2.command", identity.command ?? "N/A"), job.state === "running" && pause),
      el(
        "div.row",
        figure("PID", String(identity.pid ?? "N/A")),
        figure("Owner", owner(identity)),
        figure("State", job.state),
        figure("Started", job.started),
        figure(job.state === "running" ? "Running for" : "Ran for", duration(Math.max(1, Math.round(job.seconds)))),
      ),
      ...report.notes.map((note) => el("p.note.sentence", note)),
    );
  }

  private liveSections(pool: LivePool, sites: Sites, zoom: Zoom): HTMLElement[] {
    const site = chosen("site");
    const rows = pool.holders.flatMap((holder) => {
      const current = holder.site.key === site;
      const choice = { site: current ? null : holder.site.key };
      const name = marked(link("site", choice, sites.label(holder.site)), current);
      return [[el("span", name, sourceLine(holder.site)), String(holder.count), bytes(holder.used_bytes)], ...callerRows(holder)];
    });
    const some = pool.site_count > pool.holders.length ? `The largest ${pool.holders.length} of ${pool.site_count}. ` : "";
    const parts = [section("Sites", `${some}Choose one to list its buffers.`, table(["Site", ">Buffers", ">Used"], rows))];
    if (pool.range) {
      this.map = liveMap(pool, pool.range, site, sites.colour.bind(sites), zoom);
      const drawn = pool.buffer_count > pool.buffers.length ? ` Only the largest ${pool.buffers.length} buffers are drawn.` : "";
      parts.push(section("Address map", `The same in every bank. Drag to zoom.${drawn}`, this.map.root));
    }
    const holder = pool.holders.find((each) => each.site.key === site);
    return holder ? [...parts, bufferTable(pool, holder)] : parts;
  }

  private pastSections(job: Job, pool: Pool, sites: Sites): HTMLElement[] {
    const marks = job.failures.filter((failure) => failure.why.pool === pool.id).map((failure) => failure.seconds);
    const key = `${pool.id} ${pool.peak_time}`;
    if (this.peak?.key !== key) {
      const when = `${bytes(pool.peak)} at ${duration(pool.peak_time)}.`;
      this.peak = { key, part: section("At the peak", when, sites.flame(pool), sites.table(pool.at_peak)) };
    }
    return [
      section("Timeline", "Drag to zoom, double-click to go back.", timeline(pool, marks, sites, this.charts)),
      ...(pool.grid ? [section("Addresses over time", "", addressMap(pool, pool.grid, marks, sites, this.charts))] : []),
      this.peak.part, // Kept while the peak stands, with the flame graph's zoom.
    ];
  }
}
