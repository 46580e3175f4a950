// All that the dashboard and an exported page show of one job, below its name.
import { bar, type Child, el, keyed, note, section } from "../shared/dom";
import { Part } from "../shared/place";
import { amend, chosen, link, marked, NO_PLACE, revealResult } from "../shared/route";
import { Colours } from "../shared/theme";
import { bytes } from "../shared/units";
import { adviceSection, chosenEffect } from "./advice";
import type { Job, Pool, Run } from "./data";
import { type FactsAt, matcher, unpackFacts } from "./facts";
import { failureCard } from "./failure";
import { leakSection } from "./leaks";
import { OpsSection } from "./ops";
import { OpenPool, rankColours } from "./pool";
import { PoolView } from "./pool_view";
import type { Scene } from "./scene";
import { capacityOf } from "./stage";
import { hazardCard, traceTable } from "./traces";

export interface Surroundings {
  closer?: (pool: Pool, from: number, to: number) => Promise<Scene>;
  chipsOf?: (pool: Pool) => string;
}

/** That of a failure that the job did not outlive; or else the fullest, on the chosen chip and open if there is one. */
function firstPool({ pools, failures, state }: Job): Pool | undefined {
  const last = failures.at(-1)?.why;
  const rank = (pool: Pool) => [
    pool.chip_keys.includes(chosen("chip") ?? ""),
    pool.id === last?.pool && (state !== "running" || !last.survived),
    state === "running" && pool.open && pool.used,
    pool.peak,
  ];
  const order = (a: Pool, b: Pool) => rank(b).map((value, i) => Number(value) - Number(rank(a)[i])).find(Boolean) ?? 0;
  return [...pools].sort(order)[0];
}

export class JobView {
  private readonly incidents = new Part();
  private readonly tabs = new Part();
  private readonly search = Object.assign(document.createElement("input"), { type: "search", placeholder: "a line, tensor, op or module" });
  private readonly poolView = new PoolView();
  private readonly explorer = el("div.stack", el("label.search", "Search ", this.search), this.poolView.root);
  private readonly advice = new Part();
  private readonly ops = new OpsSection();
  private readonly rest = new Part();
  readonly root = el("div.stack", this.incidents.root, this.tabs.root, this.explorer, this.advice.root, this.ops.root, this.rest.root);

  /** By pool. They outlast a reading, so that a live job's lines keep their colours. */
  private readonly colours = new Map<number | null, Colours>();
  private shown?: { run: Run; job: Job; factsAt: FactsAt };
  private open?: OpenPool;

  constructor(private readonly around: Surroundings = {}) {
    this.search.addEventListener("input", () => {
      amend({ find: this.search.value || null });
      this.draw();
    });
  }

  show(run: Run, job: Job): void {
    if (job !== this.shown?.job) this.shown = { run, job, factsAt: unpackFacts(run.tables) };
    this.draw();
    revealResult();
  }

  destroy(): void {
    this.shown = undefined;
    this.poolView.destroy();
    this.ops.destroy();
  }

  private coloursOf(pool: Pool | undefined, factsAt: FactsAt): Colours {
    const colours = this.colours.get(pool?.id ?? null) ?? new Colours();
    this.colours.set(pool?.id ?? null, colours);
    return pool ? rankColours(pool, factsAt, colours) : colours;
  }

  private draw(): void {
    if (!this.shown) return;
    const { run, job, factsAt } = this.shown;
    const pool = job.pools.find(({ id }) => String(id) === chosen("pool")) ?? firstPool(job);
    // From now on the address names it, and so means the same whatever the job does next.
    if (pool && String(pool.id) !== chosen("pool")) amend({ pool: String(pool.id) });
    if (this.search.value !== (chosen("find") ?? "")) this.search.value = chosen("find") ?? "";
    const [colours, matches] = [this.coloursOf(pool, factsAt), matcher(this.search.value)];

    this.incidents.draw([job], (redraw) => [
      ...job.hazards.rows.map(hazardCard),
      job.hazards.count > job.hazards.rows.length && note("there are more hazards; 'ttmem report' has all"),
      ...job.failures.map((failure, i, all) => {
        const its = this.coloursOf(job.pools.find(({ id }) => id === failure.why.pool), factsAt);
        return failureCard(failure, i === all.length - 1, { run, job, factsAt, colours: its, redraw });
      }),
    ]);
    this.tabs.draw([job, pool], () => [
      pool ? el("nav.pools", ...job.pools.map((each) => this.tab(job, each, each === pool))) : el("p.card", "No device memory was allocated."),
    ]);
    this.explorer.hidden = !pool;
    if (pool) {
      const { closer } = this.around;
      if (this.open?.pool !== pool) this.open = new OpenPool(run, job, pool, factsAt, closer?.bind(null, pool), this.draw.bind(this));
      this.poolView.show({ open: this.open, colours, matches, effect: chosenEffect(run, pool), served: closer !== undefined });
    }
    this.advice.draw([job, pool, chosen("advice")], (redraw) => [pool && adviceSection(run, job, pool, redraw)]);
    this.ops.show({ run, job, group: pool?.group ?? job.ops.rows[0]?.group, factsAt, colours, matches });
    this.rest.draw([job], (redraw) => [job.tracked && pool && leakSection(run, job, redraw), this.traces(job, redraw)]);
  }

  private traces({ traces: { rows, count } }: Job, redraw: () => void): Child {
    const hint = `Sizes are on each chip.${count > rows.length ? ` These are the last ${rows.length}; 'ttmem report' has all.` : ""}`;
    return count > 0 && section("Traces", hint, traceTable("traces", rows, redraw));
  }

  private tab(job: Job, pool: Pool, current: boolean): HTMLElement {
    const [capacity, shown] = [capacityOf(pool), job.tracked ? pool.peak : pool.used];
    const now = job.state !== "running" ? "" : pool.open ? ` · ${bytes(pool.used)} live` : " · closed";
    const tab = link(
      "pool",
      { ...NO_PLACE, pool: String(pool.id) },
      el("span", el("strong", pool.kind.toUpperCase()), " ", el("span.muted", (this.around.chipsOf?.(pool) ?? pool.chips) + now)),
      el("span", el("strong.peak", bytes(shown)), el("span.muted", ` ${job.tracked ? "peak " : ""}of ${bytes(capacity)}`)),
      bar(capacity ? shown / capacity : 0, ".exact"),
    );
    return keyed(`pool ${pool.id}`, marked(tab, current));
  }
}
