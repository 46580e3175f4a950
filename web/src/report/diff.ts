// Two runs side by side.
import { fullestPool } from "../job/advice";
import type { Run } from "../job/data";
import { colouredLine, unpackFacts } from "../job/facts";
import { highs } from "../job/highs";
import { OpenPool, rankColours } from "../job/pool";
import { lifeOf, type Stage } from "../job/stage";
import { timeline } from "../job/timeline";
import { type Child, el, note, section } from "../shared/dom";
import { longTable } from "../shared/more";
import { Part } from "../shared/place";
import { Plot, type Range } from "../shared/plot";
import { link, NO_JOB } from "../shared/route";
import type { Diff, Holder, Kind, PeakChange, SiteChange } from "../shared/schema";
import { Colours } from "../shared/theme";
import { bytes, signedBytes } from "../shared/units";

export type Sides = Record<"before" | "after", Run>;
/** `counts` has, for each kind, how many lines differ. */
export type Changes = Diff & { counts: number[]; mishaps: string[] };

/** The JSON of a report has its peaks alone. */
export function hasTimeline({ recorded, jobs }: Run): boolean {
  return recorded || jobs.some(({ pools }) => pools.some(({ timeline }) => timeline.high.some(Boolean)));
}

function openFullest(run: Run, kind: Kind): OpenPool | undefined {
  if (!hasTimeline(run)) return undefined;
  const pool = fullestPool(run.jobs.flatMap((job) => job.pools), kind);
  const job = run.jobs.find((each) => pool && each.pools.includes(pool));
  return pool && job && new OpenPool(run, job, pool, unpackFacts(run.tables));
}

function side(name: keyof Sides, open: OpenPool | undefined, peak: number | null, top: number, colours: Colours): HTMLElement {
  const heading = el("h3", `${name === "before" ? "Before" : "After"}: ${bytes(peak)}`);
  if (!open) return el("div", heading, el("p.muted", "It has no timeline of this kind."));
  const { job, pool, factsAt, scenes, recorded } = open;
  const plot = new Plot("timeline", { height: 240, bytes: "y" });
  const axis = recorded && job.has_ops ? "ops" : "time";
  const zoom = (x: Range = lifeOf(pool, axis)) => {
    const stage: Stage = { job, pool, factsAt, axis, x, colours, stressed: () => true, marks: open.marks(axis), zoom };
    plot.show(recorded && scenes ? timeline(scenes.best(axis, x), stage, undefined, top) : highs(stage, top));
  };
  zoom();
  return el("div", el("div.row", heading, link("", { ...NO_JOB, run: name, job: job.id, pool: String(pool.id) }, "Open")), plot.root);
}

function tensorsOf({ tensors: [largest], count }: Holder): string {
  if (!largest?.tensor) return "";
  const [times, rest] = [largest.count > 1 ? `${largest.count} x ` : "", count > largest.count ? ` and ${count - largest.count} more` : ""];
  return `${times}[${largest.tensor.shape.join(",")}] ${largest.tensor.dtype ?? ""}${rest} `;
}

function holding(holder: Holder | null): Child {
  return holder && el("span", el("span.muted", tensorsOf(holder)), bytes(holder.used_bytes));
}

function kindSection(runs: Sides, change: PeakChange, count: number): HTMLElement {
  const [before, after] = [openFullest(runs.before, change.kind), openFullest(runs.after, change.kind)];
  const colours = new Colours();
  for (const { site } of change.sites.slice(0, 4)) colours.of(site.key);
  if (after) rankColours(after.pool, after.factsAt, colours);
  // An edit moves lines, so each takes the colour of its namesake in the later run.
  const texts = new Map(runs.after.tables.sites.map((site) => [[site.function, site.source, site.qualifier].join(), site.key]));
  for (const site of runs.before.tables.sites) colours.share(site.key, (site.source && texts.get([site.function, site.source, site.qualifier].join())) ?? site.key);
  for (const each of change.sites) if (each.before) colours.share(each.before.site.key, each.site.key);

  const top = Math.max(change.before_bytes ?? 0, change.after_bytes ?? 0);
  const row = (each: SiteChange) => [
    colouredLine(each.site, colours),
    holding(each.before),
    holding(each.after),
    el(each.change_bytes > 0 ? "strong.worse" : "strong", signedBytes(each.change_bytes)),
  ];
  const lines = new Part();
  lines.draw([], (redraw) => [
    change.sites.length > 0 && longTable(change.kind, ["Line", ">Before", ">After", ">Change"], change.sites, row, redraw),
    count > change.sites.length && note("'ttmem diff' has further, smaller changes"),
  ]);
  return section(
    change.kind.toUpperCase(),
    change.change_bytes === null ? "" : change.change_bytes === 0 ? "The peak is the same." : `The peak changes by ${signedBytes(change.change_bytes)}.`,
    el("div.sides", side("before", before, change.before_bytes, top, colours), side("after", after, change.after_bytes, top, colours)),
    lines.root,
  );
}

export function diffView(runs: Sides, { peaks, counts, mishaps }: Changes): HTMLElement {
  const sections = peaks.map((change, i) => Boolean(change.before_bytes) || Boolean(change.after_bytes) ? kindSection(runs, change, counts[i] ?? 0) : false);
  return el("div.stack", ...mishaps.map((text) => el("p.card", el("strong.worse", text))), ...sections);
}
