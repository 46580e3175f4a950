import { el, figure, note, section, table } from "../shared/dom";
import type { Map as PoolMaps, PoolMap, Process } from "../shared/schema";
import { address, bytes, counted } from "../shared/units";
import { get } from "./api";
import type { Status } from "./data";
import { owner, patch, type Report, type View } from "./widgets";

const RELOAD_MS = 1500;
const MOST_HOLES_DRAWN = 500;
const MOST_HOLES_LISTED = 8;

/** Whether this is the id of a job that is read from outside. */
export function isUntracked(id: string): boolean {
  return id.startsWith("ttmem.read.");
}

function poolCard(pool: PoolMap): HTMLElement {
  const capacity = pool.capacity_bytes_per_bank ?? 0;
  const holes = [...pool.holes].sort((a, b) => b.bytes_per_bank - a.bytes_per_bank);
  const gaps = holes.slice(0, MOST_HOLES_DRAWN).map((hole) => {
    const gap = el("span");
    gap.style.left = `${(100 * (hole.address - (pool.base ?? 0))) / capacity}%`;
    gap.style.width = `${(100 * hole.bytes_per_bank) / capacity}%`;
    return gap;
  });
  const count = pool.holders.reduce((total, holder) => total + holder.count, 0);
  const used = `${bytes((capacity - pool.free_bytes_per_bank) * pool.banks)} of ${bytes(capacity * pool.banks)}`;
  const rows = holes.slice(0, MOST_HOLES_LISTED).map((hole) => [el("code", address(hole.address)), bytes(hole.bytes_per_bank)]);
  return section(
    `${pool.kind.toUpperCase()} on the job's chips ${pool.logical_chips.join(", ")}`,
    `${used} on each, in ${counted(count, "buffer")}, with ${counted(holes.length, "hole")}.`,
    el("div.pool-map", ...gaps),
    table(["Largest holes", ">Per bank"], rows),
  );
}

function header(process: Process): HTMLElement {
  const { pid, age_seconds } = process;
  return el(
    "section.card",
    el("div.title", el("h2.command", process.command ?? "N/A")),
    el("div.row", figure("PID", String(pid ?? "N/A")), figure("Owner", owner(process))),
    note(`this job has no tracker; 'ttmem attach ${pid ?? "PID"}' adds lines, peaks and failures`),
    age_seconds !== null && note(`these figures are ${age_seconds.toFixed(0)} s old`),
  );
}

/** A job that has no tracker, and so only its pools as they are now. */
export class UntrackedPage implements View {
  private readonly header = el("div");
  private readonly pools = el("div.stack");
  readonly root = el("div.stack", this.header, this.pools);
  private nextLoad = 0;

  constructor(
    private readonly id: string,
    private readonly report: Report,
  ) {}

  update({ processes }: Status): void {
    const process = processes.find(({ job }) => job === this.id);
    patch(this.header, [process ? header(process) : note("this job has ended, or has a tracker now")]);
    if (!process) patch(this.pools, []);
    else if (performance.now() >= this.nextLoad) void this.report(this.load());
  }

  close(): void {
    this.nextLoad = Infinity;
  }

  private async load(): Promise<void> {
    this.nextLoad = Infinity;
    const { pools } = await get<PoolMaps>(`api/v1/map?job=${encodeURIComponent(this.id)}`).finally(() => {
      this.nextLoad = performance.now() + RELOAD_MS;
    });
    patch(this.pools, pools.map(poolCard));
  }
}
