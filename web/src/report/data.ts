// What src/views/export/html.cpp adds to the public shapes, for drawing. Sizes are bytes on one chip, and times are
// seconds since the job began. A `site` that is a number is an index into Report.sites.
import type * as api from "../shared/schema";

/** The largest holders, and the totals of all. */
export interface Held {
  holders: api.Holder[];
  site_count: number;
  buffer_count: number;
  held_bytes: number;
}

export interface Timeline {
  start: number;
  step: number;
  high: number[];
  sites: { site: number; high: number[] }[];
}

export interface AddressGrid {
  columns: number;
  rows: number;
  low: number;
  bytes_per_row: number;
  /** `skipped` addresses, which nothing ever used, are left out at the address `fold`. */
  fold: number;
  skipped: number;
  /** Row after row from the lowest address, as pairs: a site (-1 for free memory), and a number of cells. */
  runs: number[];
}

export interface Pool {
  id: number;
  kind: string;
  chips: string;
  capacity: number | null;
  from: number;
  to: number;
  peak: number;
  peak_time: number;
  at_peak: Held;
  /** At the peak. `frames` are indexes into Report.frames, from the outermost. */
  stacks: { site: number; frames: number[]; used_bytes: number }[];
  timeline: Timeline;
  grid: AddressGrid | null;
}

export interface Failure {
  why: api.Failure & Held;
  headline: string;
  seconds: number;
  /** `why.blockers` has only the first few. */
  blocker_count: number;
  /** The pool's addresses at that moment. `runs` is as in AddressGrid, for one row of `cells`. */
  strip: { low: number; high: number; cells: number; runs: number[] } | null;
}

export interface Job {
  title: string;
  state: string;
  started: string;
  seconds: number;
  pools: Pool[];
  failures: Failure[];
  hazards: (api.Hazard & { headline: string })[];
  traces: api.Trace[];
}

export interface Report {
  schema: 1;
  command: string;
  exit_status: number | null;
  notes: string[];
  frames: api.Frame[];
  /** The first stands for all that did not fit the page. */
  sites: [api.Site, ...api.Site[]];
  jobs: Job[];
}
