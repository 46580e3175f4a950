import { el, note, section } from "../shared/dom";
import { longTable } from "../shared/more";
import type { Leak } from "../shared/schema";
import { siteLabel, sourceLine } from "../shared/site";
import { bytes } from "../shared/units";
import type { Job, Run } from "./data";

export function leakSection({ leaks: { leaks, count, certain, notices } }: Run, job: Job, redraw: () => void): HTMLElement {
  const own = leaks.filter(({ pid }) => pid === job.identity.pid);
  const row = (leak: Leak) => [
    el("span", siteLabel(leak.site), sourceLine(leak.site)),
    leak.kind.toUpperCase(),
    leak.may_be_load ? "growing, or a load" : leak.reason,
    String(leak.count),
    bytes(leak.used_bytes),
    leak.bytes_per_second === null ? "N/A" : `${bytes(Math.round(leak.bytes_per_second))}/s`,
  ];
  const all = count === leaks.length;
  return section(
    "Leaks",
    own.length ? "" : certain && all ? "None found." : "Cannot tell.",
    own.length > 0 && longTable("leaks", ["Line", "Kind", "Why", ">Buffers", ">Used", ">Growth"], own, row, redraw),
    ...notices.map(note),
    !all && note("'ttmem leaks' has more"),
  );
}
