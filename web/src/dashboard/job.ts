import type { Job, PackedScene, Pool, Run, Tables } from "../job/data";
import { unpackFacts } from "../job/facts";
import { rankComparison } from "../job/ranks";
import { Scene } from "../job/scene";
import { JobView } from "../job/view";
import { button, el, figure, keyed, note } from "../shared/dom";
import { Part } from "../shared/place";
import { duration, zonedClock } from "../shared/units";
import { get, Refusal } from "./api";
import type { Status } from "./data";
import { owner, type Report, type View } from "./widgets";

/** A job is read no more often than this, nor for more than one part in so many of the time. */
const RELOAD_MS = 1500;
const RELOAD_SHARE = 10;

/** "0-3, 6" */
function ranges(numbers: number[]): string {
  const sorted = [...numbers].sort((a, b) => a - b);
  const firsts = sorted.filter((each) => !sorted.includes(each - 1));
  const lasts = sorted.filter((each) => !sorted.includes(each + 1));
  return firsts.map((first, i) => (first === lasts[i] ? first : `${first}-${lasts[i] ?? ""}`)).join(", ");
}

/** One job, read again while it runs. */
export class JobPage implements View {
  private readonly header = new Part();
  private readonly view = new JobView({ closer: this.closer.bind(this), chipsOf: this.chipsOf.bind(this) });
  readonly root = el("div.stack", this.header.root);
  private run?: Run;
  private status?: Status;
  private drawn = "";
  private nextLoad = 0;
  private paused = false;
  private closed = false;

  constructor(
    private readonly id: string,
    private readonly report: Report,
  ) {}

  update(status: Status): void {
    this.status = status;
    if (this.drawn !== location.hash) this.draw();
    if (performance.now() >= this.nextLoad && !this.held()) void this.report(this.load());
  }

  close(): void {
    this.closed = true;
    this.view.destroy();
  }

  private get path(): string {
    return `model/v1/dashboard/${encodeURIComponent(this.id)}`;
  }

  /** A redraw would spoil a click, a selection or a reading under the pointer. */
  private held(): boolean {
    const selecting = getSelection()?.type === "Range" && !(document.activeElement instanceof HTMLInputElement);
    return !!this.run && (this.paused || selecting || this.root.querySelector(":active, .u-over:hover") !== null);
  }

  private async load(): Promise<void> {
    const began = performance.now();
    let again = true;
    this.nextLoad = Infinity;
    try {
      const run = await get<Run>(this.path);
      if (this.closed || this.held()) return;
      again = run.jobs[0]?.state === "running" && this.status?.run === undefined;
      this.run = run;
      this.draw();
    } catch (error) {
      // A job that was never there is not asked for twice.
      again = this.run !== undefined || !(error instanceof Refusal) || error.status === 429;
      throw error;
    } finally {
      if (again) this.nextLoad = began + Math.max(RELOAD_MS, (performance.now() - began) * RELOAD_SHARE);
    }
  }

  private async closer(pool: Pool, from: number, to: number): Promise<Scene> {
    const answer = get<PackedScene & { tables: Tables }>(`${this.path}/scene?pool=${pool.id}&from=${from}&to=${to}`);
    void this.report(answer);
    return new Scene(await answer, unpackFacts((await answer).tables));
  }

  /** By the host's numbers, as long as it has those chips. */
  private chipsOf({ chips, chip_keys }: Pool): string {
    const numbers = this.status?.chips.filter(({ key }) => chip_keys.includes(key)).map(({ index }) => index) ?? [];
    if (numbers.length < chip_keys.length) return `the job's ${chips}`;
    return `chip${numbers.length > 1 ? "s" : ""} ${ranges(numbers)}${/ #\d+$/.exec(chips)?.[0] ?? ""}`;
  }

  private draw(): void {
    const [run, job] = [this.run, this.run?.jobs[0]];
    if (!run || !job) return;
    this.header.draw([job], (redraw) => [this.headerOf(run, job, redraw), rankComparison(run)]);
    if (!this.view.root.isConnected) this.root.append(this.view.root);
    this.view.show(run, job);
    this.drawn = location.hash;
  }

  private headerOf({ notes }: Run, { identity, tracked, state, started, end }: Job, redraw: () => void): HTMLElement {
    const toggle = () => {
      this.paused = !this.paused;
      redraw();
    };
    const pause = keyed("pause", button("pill", toggle, "Pause"));
    pause.setAttribute("aria-pressed", String(this.paused));
    const recorded = this.status?.run !== undefined;
    const live = state === "running" && !recorded;
    return el(
      "section.card",
      el("div.title", el("h2.command", identity.command ?? "N/A"), live && pause),
      el(
        "div.row",
        figure("PID", String(identity.pid ?? "N/A")),
        figure("Owner", owner(identity)),
        figure("State", state === "running" && recorded ? "running when it was recorded" : state),
        tracked && figure("Started", zonedClock(started)),
        tracked && figure(live ? "Running for" : "Ran for", duration(Math.max(1, Math.round(end.time)))),
      ),
      !tracked && note(`this job has no tracker; 'ttmem attach ${identity.pid ?? "PID"}' adds lines, peaks and failures`),
      ...notes.map(note),
    );
  }
}
