// What src/views/page adds to the public shapes, for drawing. Sizes are bytes on one chip, and times are seconds since
// the job began. A number called `facts` is an index into Tables.facts.
import type { Range } from "../shared/plot";
import type * as api from "../shared/schema";

export interface Tables {
  frames: api.Frame[];
  sites: api.Site[];
  /** A site, and its callers from the innermost. */
  stacks: [site: number, ...frames: number[]][];
  texts: string[];
  /** The first stands for all that did not fit the page. */
  facts: [stack: number, role: number, op: number, module: number, tensor: number, label: number][];
}

export type Axis = "time" | "ops";
/** A step is one of the run's events. */
export type Position = Record<Axis | "step", number>;

/** The rows that there was room for, of `count`. */
export interface Some<T> {
  count: number;
  rows: T[];
}

export interface Shares {
  used: number;
  /** The largest. */
  shares: [facts: number, count: number, used: number][];
}

export type Placed = [facts: number, address: number, perBank: number];

/** scene.ts unpacks it. */
export interface PackedScene {
  whole: boolean;
  steps: number[];
  micros: number[];
  ops: number[];
  used: number[];
  launches: number[];
  blocks: number[];
  effects: number[][];
}

/** Addresses that a trace writes to, or with no trace, that have had two owners. */
export interface Overlay {
  trace: number | null;
  range: Range;
  from: Position;
  to: Position;
  facts: number;
}

export interface Pool {
  id: number;
  kind: api.Kind;
  group: number;
  chips: string;
  chip_keys: string[];
  open: boolean;
  banks: number;
  /** Of each bank's addresses. Null for a pool of the client API. */
  range: Range | null;
  used: number;
  peak: number;
  opened: Position;
  closed: Position;
  peaked: Position;
  at_peak: Shares;
  at_end: Shares;
  overlays: Some<Overlay>;
  /** The highs of equal intervals, which a job has even without events. */
  timeline: { start: number; step: number; high: number[]; sites: { facts: number; high: number[] }[] };
  /** The first scene is of the whole job. */
  drawn: { scenes: PackedScene[] } | null;
}

export interface Failure {
  why: api.Failure;
  headline: string;
  facts: number;
  at: Position;
  range: Range | null;
  blocker_count: number;
  held: Shares & { buffers: Placed[]; blockers: Placed[] };
}

/** Sizes are per core, and each is the highest at any launch. `step` is that of the least margin. */
export interface Op {
  facts: number;
  pool: number;
  group: number;
  capacity: number;
  launches: number;
  program: number;
  temporaries: number;
  tensors: number;
  margin: number | null;
  step: number | null;
}

export interface Job {
  id: string;
  title: string;
  identity: api.Identity;
  /** Otherwise it is read from outside, and has only its live buffers. */
  tracked: boolean;
  state: string;
  /** Unix time. */
  started: number;
  end: Position;
  /** Otherwise the axis of ops counts events. */
  has_ops: boolean;
  failure_count: number;
  pools: Pool[];
  failures: Failure[];
  hazards: Some<api.Hazard & { headline: string }>;
  traces: Some<api.Trace>;
  ops: Some<Op>;
}

export interface Run {
  command: string;
  exit_status: number | null;
  /** Otherwise its scenes have only the buffers that are still live. */
  recorded: boolean;
  notes: string[];
  leaks: api.Leaks & { count: number };
  advice: api.Savings | null;
  no_advice: string | null;
  /** The pools that hold the run's peaks, which the advice is about. */
  fullest: { kind: api.Kind; job: string; pid: number | null; pool: number }[];
  /** The fullest rank and the first to fail, in words. */
  findings: string[];
  ranks: api.Ranks | null;
  tables: Tables;
  jobs: Job[];
}
