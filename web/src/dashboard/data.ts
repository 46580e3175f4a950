// What the dashboard reads beside the public shapes.
import type * as api from "../shared/schema";

export const KINDS = ["dram", "l1", "l1_small", "trace"] as const;

/** `run` is the command, if this is a recorded run and not a live host. */
export type Status = api.Status & { run?: string };
export type Sensors = Pick<api.Telemetry, "temperature_celsius" | "power_watts">;
export type Level = Pick<api.Usage, "used_bytes" | "capacity_bytes" | "quality" | "exhausted_in_seconds">;
