import { ChartGroup } from "../shared/chart";
import { button, el, figure, percent } from "../shared/dom";
import { followSystemTheme, toggleTheme } from "../shared/theme";
import { bytes, duration } from "../shared/units";
import { addressMap } from "./address_map";
import type { Job, Pool, Report } from "./data";
import { failureCard } from "./failure";
import { Sites } from "./sites";
import { timeline } from "./timeline";
import { hazardCard, traceTable } from "./traces";

const report = JSON.parse(document.getElementById("data")?.textContent ?? "") as Report;
const charts = new ChartGroup();

function section(title: string, hint: string, ...content: HTMLElement[]): HTMLElement {
  return el("section.card", el("div.row", el("h2", title), el("span.muted", hint)), ...content);
}

function header(job: Job | undefined, pool: Pool | undefined): HTMLElement {
  const switchTheme = () => {
    toggleTheme();
    show(job, pool);
  };
  return el(
    "header.card",
    el("div.title", el("span.brand", "ttmem"), el("h1", report.command), button("pill", switchTheme, "Light / dark")),
    el(
      "div.row",
      figure("Started", job?.started ?? "N/A"),
      figure("Tracked for", job ? duration(job.seconds) : "N/A"),
      figure("State", job?.state ?? "N/A"),
      figure("Exit status", String(report.exit_status ?? "N/A")),
      figure("Failures", String(job?.failures.reduce((sum, failure) => sum + failure.why.count, 0) ?? "N/A")),
    ),
    ...report.notes.map((note) => el("p.note.sentence", note)),
  );
}

function tab(selector: string, chosen: boolean, choose: () => void, ...content: HTMLElement[]): HTMLElement {
  const element = button(selector, choose, ...content);
  element.setAttribute("aria-pressed", String(chosen));
  return element;
}

function poolTab(job: Job, pool: Pool, chosen: boolean): HTMLElement {
  const fill = el("span");
  fill.style.width = percent(pool.capacity ? Math.min(1, pool.peak / pool.capacity) : 0);
  return tab(
    "pool",
    chosen,
    show.bind(null, job, pool),
    el("span", el("strong", pool.kind), " ", el("span.muted", pool.chips)),
    el("span", el("strong.peak", bytes(pool.peak)), el("span.muted", ` peak of ${bytes(pool.capacity)}`)),
    el("span.meter", fill),
  );
}

function poolSections(job: Job, pool: Pool, sites: Sites): HTMLElement[] {
  const marks = job.failures.filter((failure) => failure.why.pool === pool.id).map((failure) => failure.seconds);
  const zoom = "Drag to zoom, double-click to go back.";
  return [
    section("Timeline", `Bytes on each chip. ${zoom}`, timeline(pool, marks, sites, charts)),
    ...(pool.grid
      ? [section("Address map", "The same in every bank.", addressMap(pool, pool.grid, marks, sites, charts))]
      : []),
    section(
      "At the peak",
      `${bytes(pool.peak)} at ${duration(pool.peak_time)}. Click a frame to widen it.`,
      sites.flame(pool),
      sites.table(pool.at_peak),
    ),
  ];
}

/** The pool of the job's last failure, or else its first. */
function firstPool(job: Job | undefined): Pool | undefined {
  return job?.pools.find((pool) => pool.id === job.failures.at(-1)?.why.pool) ?? job?.pools[0];
}

function show(job: Job | undefined, pool = firstPool(job)): void {
  const scrolled = scrollY;
  const sites = new Sites(report);
  for (const holder of pool?.at_peak.holders ?? []) sites.colour(holder.site);
  charts.clear();

  const parts = [header(job, pool)];
  if (report.jobs.length > 1) {
    const jobTab = (each: Job) => tab("pill", each === job, show.bind(null, each, undefined), el("code", each.title));
    parts.push(el("nav.row", ...report.jobs.map(jobTab)));
  }
  if (job && pool) {
    parts.push(el("nav.pools", ...job.pools.map((each) => poolTab(job, each, each === pool))));
    parts.push(...poolSections(job, pool, sites));
  } else {
    parts.push(el("p.card", "No device memory was allocated."));
  }
  if (job?.traces.length) parts.push(section("Traces", "Sizes are on each chip.", traceTable(job.traces)));
  // Failures come first on the page but are drawn last, since the pool's sites have first call on colours.
  const failures = job?.failures.map((each, i, all) => failureCard(each, sites, i === all.length - 1)) ?? [];
  parts.splice(report.jobs.length > 1 ? 2 : 1, 0, ...(job?.hazards.map(hazardCard) ?? []), ...failures);
  document.body.replaceChildren(el("main", ...parts));
  scrollTo(0, scrolled);
}

const opening = report.jobs.find((job) => job.failures.length + job.hazards.length) ?? report.jobs[0];
document.title = `ttmem: ${report.command}`;
followSystemTheme(show.bind(null, opening, undefined));
