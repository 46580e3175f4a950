// What src/views/export/html.cpp writes. Sizes are bytes on one chip, and times are seconds since the job
// began. A `site` is an index into Report.sites.

export interface Frame {
  place: string;
  function: string;
  source: string;
  runtime: boolean;
}

export interface Site {
  /** Indexes into Report.frames. `shown` is the user's frame, and `stack` runs from the outermost. */
  shown: number;
  stack: number[];
  scope: string;
}

export interface Holder {
  site: number;
  count: number;
  bytes: number;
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
  at_peak: Holder[];
  timeline: Timeline;
  grid: AddressGrid | null;
}

export interface Block {
  site: number;
  address: number;
  bytes_per_bank: number;
}

export interface Failure {
  verdict: string;
  summary: string;
  pool: number | null;
  time: number;
  count: number;
  survived: boolean;
  site: number;
  op: string;
  message: string;
  /** Labels, and bytes per bank. */
  figures: [string, number][];
  advice: string[];
  /** False if not all live buffers could be recorded. */
  complete: boolean;
  holders: Holder[];
  blocker_count: number;
  blockers: Block[];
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
}

export interface Report {
  schema: 1;
  command: string;
  exit_status: number | null;
  notes: string[];
  frames: Frame[];
  sites: Site[];
  jobs: Job[];
}
