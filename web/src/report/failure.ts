import { el, figure, percent, table } from "../shared/dom";
import { siteLabel } from "../shared/site";
import { address, bytes, counted, duration } from "../shared/units";
import { expand, paint } from "./address_map";
import type { Failure } from "./data";
import type { Sites } from "./sites";
import { traceTable } from "./traces";

/** The pool's address range at the failure, with a mark under each blocker. */
function addressStrip({ strip, why: { blockers } }: Failure, sites: Sites): HTMLElement | null {
  if (!strip) return null;
  const marks = blockers.map((blocker) => {
    const mark = el("span");
    mark.style.left = percent((blocker.address - strip.low) / (strip.high - strip.low));
    mark.style.width = percent(blocker.bytes_per_bank / (strip.high - strip.low));
    return mark;
  });
  const caption = marks.length ? "blockers are underlined" : "";
  return el(
    "div.strip",
    paint(expand(strip.runs, strip.cells), strip.cells, sites),
    el("div.marks", ...marks),
    el("div.ends.muted", el("code", address(strip.low)), caption, el("code", address(strip.high))),
  );
}

function blockerTable({ why: { blockers }, blocker_count }: Failure, sites: Sites): HTMLElement | null {
  if (!blocker_count) return null;
  const rows = blockers.map((b) => [sites.details(b.site), el("code", address(b.address)), bytes(b.bytes_per_bank)]);
  return el(
    "div.blockers",
    el("h3", `Freeing ${counted(blocker_count, "buffer")} makes it fit`),
    table(["Site", ">Address", ">Per bank"], rows),
    blocker_count > rows.length && el("p.muted", `and ${blocker_count - rows.length} more`),
  );
}

export function failureCard(failure: Failure, sites: Sites, open: boolean): HTMLElement {
  const { why } = failure;
  const circumstances = [
    `at ${duration(failure.seconds)}`,
    why.op,
    why.count > 1 && counted(why.count, "time"),
    why.survived && "the job went on",
  ];
  const holders = why.site_count > 0 && el("div", el("h3", "Held then"), sites.table(why));
  const figures = Object.entries({
    Requested: why.requested_bytes_per_bank,
    Free: why.free_bytes_per_bank,
    "Largest free block": why.largest_free_bytes_per_bank,
    Capacity: why.capacity_bytes_per_bank,
    "Short by": why.short_by_bytes_per_bank,
  }).flatMap(([label, value]) => (value === null ? [] : figure(label, bytes(value))));
  const unit = figures.length > 0 && why.verdict !== "trace_region" && el("span.muted", "(all per bank)");
  const card = el(
    "details.failure",
    el("summary", el("span.verdict", why.verdict.replaceAll("_", " ")), " ", el("strong.sentence", failure.headline)),
    el(
      "div.card",
      sites.details(why.site, siteLabel(why.site)),
      el("p.muted", circumstances.filter(Boolean).join(" · ")),
      el("div.row", ...figures, unit),
      !why.complete && el("p.note", "Not all live buffers could be recorded, so some holders are missing."),
      addressStrip(failure, sites),
      blockerTable(failure, sites),
      holders,
      why.traces.length > 0 && traceTable(why.traces),
      ...why.advice.map(({ text }) => el("p.note", text)),
      el("details.muted", el("summary", "The runtime's message"), el("pre", why.message)),
    ),
  );
  card.toggleAttribute("open", open);
  return card;
}
