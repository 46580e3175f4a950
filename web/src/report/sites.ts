import { el, swatch, table } from "../shared/dom";
import { flameGraph } from "../shared/flame";
import type { Frame, Holder, Site } from "../shared/schema";
import { siteLabel, siteName, sourceLine } from "../shared/site";
import { Colours } from "../shared/theme";
import { bytes } from "../shared/units";
import type { Held, Pool, Report } from "./data";

/** Without the runtime's own frames, unless there are no others. */
function usersFrames<T>(stack: T[], frame: (item: T) => Frame): T[] {
  const own = stack.filter((item) => !frame(item).runtime);
  return own.length ? own : stack;
}

/** The rows that tell what each caller of a holder's line holds. */
export function callerRows({ callers }: Holder): (HTMLElement | string)[][] {
  return callers.map(({ site, count, used_bytes }) => [
    el("span.caller", el("span.muted", "from "), siteLabel(site), sourceLine(site)),
    String(count),
    bytes(used_bytes),
  ]);
}

/** Shows the sites of a report, each in its own colour. */
export class Sites {
  constructor(
    private readonly report: Report,
    private readonly colours = new Colours(),
  ) {}

  at(index: number): Site {
    return this.report.sites[index] ?? this.report.sites[0];
  }

  colour(site: Site): string {
    return this.colours.of(site.key);
  }

  label(site: Site): HTMLElement {
    return el("span", swatch(this.colour(site)), siteLabel(site));
  }

  /** The site with its line of source. It opens to show the stack. */
  details(site: Site, label = this.label(site)): HTMLElement {
    const stack = usersFrames(site.stack ?? [site], (frame) => frame).map((frame) => siteName(frame));
    return el("details", el("summary", label, " ", sourceLine(site)), el("pre.muted", stack.reverse().join("\n")));
  }

  table({ holders, site_count, buffer_count, held_bytes }: Held): HTMLElement {
    const share = (used: number) => `${((100 * used) / held_bytes).toFixed(1)}%`;
    const row = (name: HTMLElement, count: number, used: number) => [name, String(count), bytes(used), share(used)];
    const rows = holders.flatMap((each) => [row(this.details(each.site), each.count, each.used_bytes), ...callerRows(each)]);
    if (site_count > holders.length) {
      const rest = (key: "count" | "used_bytes", all: number) => holders.reduce((left, each) => left - each[key], all);
      const name = el("span.muted", `${site_count - holders.length} more`);
      rows.push(row(name, rest("count", buffer_count), rest("used_bytes", held_bytes)));
    }
    return table(["Site", ">Buffers", ">Used", ">Share"], rows);
  }

  flame(pool: Pool): HTMLElement {
    const frame = (id: number) => this.report.frames[id] ?? this.at(0);
    const stacks = pool.stacks.map(({ site: index, frames, used_bytes }) => {
      const site = this.at(index);
      const scope = site.scope ? [{ key: `[${site.scope}]`, name: `[${site.scope}]` }] : [];
      const named = usersFrames(frames, frame).map((id) => ({ key: String(id), name: siteName(frame(id)) }));
      const stack = named.length ? named : [{ key: site.key, name: siteName({ ...site, scope: "" }) }];
      const role = site.qualifier && named.length ? [{ key: site.qualifier, name: `(${site.qualifier})` }] : [];
      return { frames: [...scope, ...stack, ...role], bytes: used_bytes, colour: this.colour(site) };
    });
    return flameGraph(pool.kind, stacks);
  }
}
