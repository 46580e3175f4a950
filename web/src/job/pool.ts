import { Colours } from "../shared/theme";
import type { Axis, Job, Pool, Run } from "./data";
import { at, type FactsAt } from "./facts";
import { type Held, heldBy, total, unpackShares } from "./held";
import { type Closer, Scene, Scenes } from "./scene";
import { type Mark, momentName } from "./stage";

export interface Moment {
  title: string;
  held: Held;
  /** Absent if the events do not have it. */
  found?: { scene: Scene; index: number };
}

/** Gives the lines that held the most the strongest colours. */
export function rankColours(pool: Pool, factsAt: FactsAt, colours = new Colours()): Colours {
  for (const { shares } of [pool.at_peak, pool.at_end]) {
    const sums = new Map<string, number>();
    for (const [facts, , used] of shares) sums.set(factsAt(facts).site.key, (sums.get(factsAt(facts).site.key) ?? 0) + used);
    for (const [key] of [...sums].sort((a, b) => b[1] - a[1])) colours.of(key);
  }
  return colours;
}

/** One pool's data, unpacked. */
export class OpenPool {
  readonly scenes?: Scenes;
  /** Whether the scenes have the buffers that were freed too. */
  readonly recorded: boolean;
  private readonly peakStep?: number;

  constructor(
    run: Run,
    readonly job: Job,
    readonly pool: Pool,
    readonly factsAt: FactsAt,
    closer?: Closer,
    onNew: () => void = () => undefined,
  ) {
    const [all, ...others] = pool.drawn?.scenes.map((packed) => new Scene(packed, factsAt)) ?? [];
    this.recorded = run.recorded && all !== undefined;
    if (!all) return;
    this.scenes = new Scenes(all, others, this.recorded ? closer : undefined, onNew);
    const fullest = all.fullest("ops", all.span("ops"));
    if (this.recorded && at(all.used, fullest) === pool.peak) this.peakStep = all.x("step", fullest);
  }

  /** `wanted` is "peak", "end" or a step. */
  moment(wanted: string): Moment {
    const { job, pool, factsAt } = this;
    const isStep = this.recorded && /^\d+$/.test(wanted);
    const step = isStep ? Number(wanted) : wanted === "end" ? job.end.step : this.peakStep;
    const scene = step === undefined ? undefined : this.scenes?.best("step", [step, step]);
    const index = Math.max(0, scene?.momentAt("step", step ?? 0) ?? 0);
    const found = scene && { scene, index };
    const buffers = scene?.liveAt(index) ?? [];
    const drawn = heldBy(buffers, pool.banks, scene?.used[index] ?? 0);
    if (isStep && scene) return { title: `Live ${momentName(job, scene, index).replace(/^(op|event)/, "at $1")}`, held: drawn, found };

    const summed = unpackShares(wanted === "end" ? pool.at_end : pool.at_peak, factsAt, buffers);
    const title = wanted !== "end" ? "At the peak" : job.state === "running" ? "Live now" : "Live at the end";
    return { title, held: found && total(drawn.shares) === summed.used ? drawn : summed, found };
  }

  marks(axis: Axis): Mark[] {
    const { job, pool, scenes, peakStep } = this;
    const peak = scenes && peakStep !== undefined ? scenes.all.x(axis, scenes.all.momentAt("step", peakStep)) : pool.peaked[axis];
    const failures = job.failures.filter(({ why }) => why.pool === pool.id);
    return [
      ...failures.map((failure) => ({ x: failure.at[axis], label: "failure", colour: "danger", row: 1 })),
      { x: peak, label: "peak", colour: "accent", row: 0 },
    ];
  }
}
