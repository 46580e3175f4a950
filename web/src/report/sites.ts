import { el, swatch, table } from "../shared/dom";
import { Colours } from "../shared/theme";
import { bytes } from "../shared/units";
import type { Frame, Holder, Report } from "./data";

const UNKNOWN: Frame = { place: "unknown", function: "", source: "", runtime: false };
const HOLDER_ROWS = 12;

function describe(frame: Frame): string {
  return frame.function ? `${frame.place} in ${frame.function}` : frame.place;
}

/** Names and colours call sites. Stacks that end at one line of the user's code get the same of both. */
export class Sites {
  constructor(
    private readonly report: Report,
    private readonly colours = new Colours(),
  ) {}

  name(site: number): string {
    const scope = this.report.sites[site]?.scope;
    return describe(this.shown(site)) + (scope ? ` [${scope}]` : "");
  }

  colour(site: number): string {
    return this.colours.of(this.name(site));
  }

  /** The scope, then the frames from the outermost, without the runtime's own frames unless there are no others. */
  stack(site: number): string[] {
    const all = (this.report.sites[site]?.stack ?? []).map((id) => this.report.frames[id] ?? UNKNOWN);
    const own = all.filter((frame) => !frame.runtime);
    const scope = this.report.sites[site]?.scope;
    return [...(scope ? [`[${scope}]`] : []), ...(own.length ? own : all.length ? all : [UNKNOWN]).map(describe)];
  }

  label(site: number): HTMLElement {
    return el("span", swatch(this.colour(site)), el("code", this.name(site)));
  }

  /** The site with its line of source. It opens to show the stack. */
  details(site: number, label = this.label(site)): HTMLElement {
    const summary = el("summary", label, " ", el("code.source", this.shown(site).source));
    return el("details", summary, el("pre.muted", this.stack(site).join("\n")));
  }

  /** One holder for each name, largest first. */
  merge(holders: Holder[]): Holder[] {
    const merged = new Map<string, Holder>();
    for (const holder of holders) {
      const sum = merged.get(this.name(holder.site)) ?? { site: holder.site, count: 0, bytes: 0 };
      sum.count += holder.count;
      sum.bytes += holder.bytes;
      merged.set(this.name(holder.site), sum);
    }
    return [...merged.values()].sort((a, b) => b.bytes - a.bytes);
  }

  table(holders: Holder[]): HTMLElement {
    const all = this.merge(holders);
    const sum = (part: Holder[], key: "count" | "bytes") => part.reduce((total, h) => total + h[key], 0);
    const row = (name: HTMLElement, part: Holder[]) => [
      name,
      String(sum(part, "count")),
      bytes(sum(part, "bytes")),
      `${((100 * sum(part, "bytes")) / sum(all, "bytes")).toFixed(1)}%`,
    ];
    const rows = all.slice(0, HOLDER_ROWS).map((holder) => row(this.details(holder.site), [holder]));
    const rest = all.slice(HOLDER_ROWS);
    if (rest.length) rows.push(row(el("span.muted", `${rest.length} more`), rest));
    return table(["Site", ">Buffers", ">Used", ">Share"], rows);
  }

  private shown(site: number): Frame {
    return this.report.frames[this.report.sites[site]?.shown ?? -1] ?? UNKNOWN;
  }
}
