// A stretch of a pool's life: its moments, and the buffers between them. src/views/page/story.cpp packs it.
import type { Range } from "../shared/plot";
import type { Axis, PackedScene } from "./data";
import { at, type Facts, type FactsAt } from "./facts";

export interface Buffer {
  facts: Facts;
  address: number;
  perBank: number;
  /** `died` is null if it was never freed, and `lastUse` undefined if its uses are unknown. */
  life?: { born: number; died: number | null; lastUse?: { facts: Facts; time: number } | null };
}

/** Live from the moment `begin` up to `end`. With a count, so many came and went between those, and it is the first. */
export interface Block extends Buffer {
  begin: number;
  end: number;
  count: number;
}

const BLOCK_FIELDS = 10;
const OP_FRACTIONS = 1e7;
const NO_USE = -2;

function sums(deltas: number[], unit = 1): Float64Array {
  let sum = 0;
  return Float64Array.from(deltas, (delta) => (sum += delta) / unit);
}

/** How many of the ascending values are at most `value`. */
export function countUpTo(values: ArrayLike<number>, value: number): number {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (at(values, middle) <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Scene {
  readonly whole: boolean;
  readonly step: Float64Array;
  readonly time: Float64Array;
  readonly ops: Float64Array;
  readonly used: Float64Array;
  /** By moment. */
  readonly launches = new Map<number, { facts: Facts; program: number }>();
  readonly blocks: Block[] = [];
  private readonly effects: number[][];

  constructor(packed: PackedScene, factsAt: FactsAt) {
    this.whole = packed.whole;
    this.step = sums(packed.steps);
    this.time = sums(packed.micros, 1e6);
    this.ops = sums(packed.ops, OP_FRACTIONS);
    this.used = sums(packed.used);
    this.effects = packed.effects;
    for (let i = 0; i < packed.launches.length; i += 3) {
      const [moment = 0, facts = 0, program = 0] = packed.launches.slice(i, i + 3);
      this.launches.set(moment, { facts: factsAt(facts), program });
    }
    for (let i = 0; i < packed.blocks.length; i += BLOCK_FIELDS) {
      const field = (place: number) => at(packed.blocks, i + place);
      const [begin, end, died, use] = [field(0), field(0) + field(1), field(7) as number | null, field(8)];
      const born = this.x("time", begin) + field(6) / 1e6;
      const lastUse = use >= 0 ? { facts: factsAt(use), time: born + field(9) / 1e6 } : use === NO_USE ? null : undefined;
      const life = { born, died: died === null ? null : this.x("time", end) + died / 1e6, lastUse };
      this.blocks.push({ begin, end, count: field(2), address: field(3), perBank: field(4), facts: factsAt(field(5)), life });
    }
  }

  x(axis: Axis | "step", moment: number): number {
    return at(this[axis], Math.min(moment, this.step.length - 1));
  }

  span(axis: Axis | "step"): Range {
    return [this.x(axis, 0), this.x(axis, Infinity)];
  }

  /** The moment that holds there; -1 before the first. */
  momentAt(axis: Axis | "step", x: number): number {
    return countUpTo(this[axis], x) - 1;
  }

  /** The first with the most in use, of all that hold somewhere in the range. */
  fullest(axis: Axis, [from, to]: Range): number {
    let best = this.momentAt(axis, from);
    for (let i = best + 1; i < this.step.length && this.x(axis, i) <= to; i++) {
      if (best < 0 || at(this.used, i) > at(this.used, best)) best = i;
    }
    return best;
  }

  liveAt(moment: number): Block[] {
    return this.blocks.filter(({ begin, end, count }) => count === 0 && begin <= moment && moment < end);
  }

  /** What would be in use at each moment with one piece of advice. After the last piece come all together. */
  usedWith(piece: number): Float64Array {
    const changes = this.effects[piece] ?? [];
    let [next, saved] = [0, 0];
    return this.used.map((used, moment) => {
      if (changes[next] === moment) [saved, next] = [at(changes, next + 1), next + 2];
      return used - saved;
    });
  }
}

export type Closer = (from: number, to: number) => Promise<Scene>;

const MOST_FETCHED = 12;

/** The scenes of one pool. Where it can, it asks for closer ones, and tells when they have come. */
export class Scenes {
  private fetched: Scene[] = [];
  private busy = false;

  constructor(
    readonly all: Scene,
    private readonly others: Scene[],
    private readonly closer: Closer | undefined,
    private readonly onNew: () => void,
  ) {}

  best(axis: Axis | "step", range: Range): Scene {
    const [first, last] = this.all.span(axis);
    const [from, to] = range.map((x) => Math.min(last, Math.max(first, x))) as Range;
    const steps = (scene: Scene) => scene.x("step", Infinity) - scene.x("step", 0);
    const covers = (scene: Scene) => scene.span(axis)[0] <= from && to <= scene.span(axis)[1];
    const best = [...this.others, ...this.fetched].filter(covers).reduce((a, b) => (steps(b) < steps(a) ? b : a), this.all);
    const begin = axis === "step" ? from : best.x("step", Math.max(0, best.momentAt(axis, from)));
    const end = axis === "step" ? to : best.x("step", best.momentAt(axis, to) + 1);
    const complete = best.whole && (axis !== "step" || best.step.includes(from));
    if (!complete && 1.5 * (end - begin) < steps(best)) this.ask(begin, end);
    return best;
  }

  private ask(from: number, to: number): void {
    if (!this.closer || this.busy) return;
    this.busy = true;
    const keep = (scene: Scene) => {
      this.fetched = [...this.fetched.slice(1 - MOST_FETCHED), scene];
      this.busy = false;
      this.onNew();
    };
    this.closer(from, to).then(keep, () => (this.busy = false));
  }
}
