import type { Child } from "../shared/dom";
import type { Drawing, Pen, Range } from "../shared/plot";
import { siteLabel } from "../shared/site";
import type { Colours } from "../shared/theme";
import { address, bytes, counted, duration } from "../shared/units";
import type { Axis, Job, Pool } from "./data";
import { at, fact, factLines, type Facts, type FactsAt } from "./facts";
import type { Buffer, Scene } from "./scene";

export const FAINT = 0.14;

export interface Mark {
  x: number;
  label: string;
  /** A variable of theme.css. */
  colour: string;
  row: number;
}

/** What the drawings of one pool have in common. */
export interface Stage {
  job: Job;
  pool: Pool;
  factsAt: FactsAt;
  axis: Axis;
  x: Range;
  colours: Colours;
  /** The others are drawn faint. */
  stressed: (facts: Facts) => boolean;
  marks: Mark[];
  pick?: Drawing["pick"];
  zoom?: Drawing["zoom"];
}

export function capacityOf({ range, banks }: Pool): number | null {
  return range && (range[1] - range[0]) * banks;
}

export function lifeOf({ opened, closed }: Pool, axis: Axis): Range {
  return [opened[axis] - Number(axis === "ops"), Math.max(closed[axis], opened[axis] + 1e-6)];
}

/** The x axis of a drawing. Its ticks have as many digits as the zoom needs. */
export function frameOf({ axis, x, pick, zoom }: Stage): Pick<Drawing, "x" | "xTick" | "pick" | "zoom"> {
  const digits = Math.min(7, Math.max(0, Math.ceil(1.3 - Math.log10(x[1] - x[0]))));
  const number = (value: number) => value.toLocaleString("en", { maximumFractionDigits: digits });
  const seconds = (value: number) => (x[1] - x[0] > 600 ? duration(value) : `${number(value)} s`);
  return { x, xTick: axis === "ops" ? number : seconds, pick, zoom };
}

export function paintMarks(pen: Pen, marks: Mark[], colourOf: (name: string) => string, labelled: boolean): void {
  for (const { x, label, colour, row } of marks) pen.rule("x", x, colourOf(colour), labelled ? label : "", row);
}

/** "op 412 (Matmul), at 3.2 s" */
export function momentName(job: Job, scene: Scene, moment: number): string {
  const [op, launch] = [scene.x("ops", moment), scene.launches.get(moment)];
  const count = Math.floor(op).toLocaleString("en");
  const place = !job.has_ops ? `event ${count}` : Number.isInteger(op) ? `op ${count}` : op < 1 ? "before op 1" : `after op ${count}`;
  return `${place}${launch?.facts.op ? ` (${launch.facts.op})` : ""}, at ${duration(scene.x("time", moment))}`;
}

export function momentLines(job: Job, scene: Scene, moment: number): Child[] {
  return [fact("In use", `${bytes(at(scene.used, moment))} · ${momentName(job, scene, moment)}`)];
}

export function lifeText({ life }: Buffer, job: Job): string {
  if (!life || !job.tracked) return "";
  const lived = duration((life.died ?? job.end.time) - life.born);
  return `${lived} from ${duration(life.born)}${life.died !== null ? "" : job.state === "running" ? ", and live" : ", never freed"}`;
}

export function lastUse({ life }: Buffer): Child[] {
  if (life?.lastUse === null) return ["none"];
  if (!life?.lastUse) return [];
  const { facts, time } = life.lastUse;
  return [`${facts.op ? `${facts.op} ` : ""}at ${duration(time)}, `, siteLabel(facts.site)];
}

export function bufferLines(buffer: Buffer & { count?: number }, { job, pool, colours }: Stage): Child[] {
  const several = buffer.count !== undefined && buffer.count > 1 && `${counted(buffer.count, "such buffer")} in turn; zoom in for each`;
  return [
    ...factLines(buffer.facts, colours),
    fact("Size", `${bytes(buffer.perBank * pool.banks)}, ${bytes(buffer.perBank)} per bank at ${address(buffer.address)}`),
    fact("Life", several || lifeText(buffer, job)),
    !several && fact("Last use", ...lastUse(buffer)),
  ];
}
