// The parts of the answers that the dashboard reads. docs/openapi.yaml describes the status and the history, and
// src/server/dashboard.cpp writes JobPage.
import type { Report } from "../report/data";

export const KINDS = ["dram", "l1", "l1_small", "trace"] as const;
export type Kind = (typeof KINDS)[number];

export interface Usage {
  used_bytes: number | null;
  peak_bytes: number | null;
  capacity_bytes: number | null;
  quality: string;
  exhausted_in_seconds?: number | null;
}

export interface Sensors {
  temperature_celsius: number | null;
  power_watts: number | null;
}

export interface Identity {
  pid: number | null;
  user: string | null;
  command: string | null;
  pod: string | null;
  slurm_job: string | null;
}

export interface Chip {
  id: string;
  name: string;
  index: number;
  gateway: string | null;
  board: string | null;
  mock: boolean;
  memory: Record<Kind, Usage>;
  telemetry: Sensors & { state: string; age_seconds: number | null };
}

export interface Gpu extends Sensors {
  index: number;
  name: string | null;
  used_bytes: number | null;
  capacity_bytes: number | null;
  processes: (Identity & { used_bytes: number | null })[];
}

export interface Process extends Identity {
  job: string | null;
  failure_count: number;
  chips: { id: string; index: number; memory: Record<Kind, Usage> }[];
}

export interface Status {
  time: number;
  host: string | null;
  chips: Chip[];
  gpus: Gpu[];
  processes: Process[];
  notices: string[];
  counters: Record<string, number>;
  /** The command, if this is a recorded run and not a live host. */
  run?: string;
}

export interface Place {
  file: string | null;
  line: number | null;
  function: string | null;
  source?: string | null;
  scope?: string;
}

export interface Sample extends Sensors {
  used_bytes: Partial<Record<Kind, number | null>>;
}

export interface History {
  interval_seconds: number;
  chips: { id: string; samples: (Sample & { time: number })[] }[];
  jobs: (Identity & { job: string; state: string; ended: number; peak_bytes: Record<Kind, number | null> })[];
  failures: (Identity & { job: string; time: number; cause: string; kind: Kind; site: Place })[];
  more_jobs: boolean;
  more_failures: boolean;
}

export interface Holder {
  site: Place;
  count: number;
  used_bytes: number;
}

export type Buffer = [site: number, address: number, perBank: number, used: number, age: number, label: string];

export interface LivePool {
  id: number;
  range: [number, number] | null;
  /** `holders` cover all `count` buffers, and `buffers` are the largest, with indexes into `sites`. */
  count: number;
  holders: Holder[];
  sites: Place[];
  buffers: Buffer[];
}

export interface JobPage {
  identity: Identity;
  report: Report;
  pools: LivePool[];
  leaks: (Holder & { reason: string; kind: Kind; bytes_per_second: number | null })[];
}
