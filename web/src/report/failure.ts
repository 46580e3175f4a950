import { el, figure, percent, table } from "../shared/dom";
import { address, bytes, counted, duration } from "../shared/units";
import { expand, paint } from "./address_map";
import type { Failure } from "./data";
import type { Sites } from "./sites";

/** The pool's address range at the failure, with a mark under each blocker. */
function addressStrip({ strip, blockers }: Failure, sites: Sites): HTMLElement | null {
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

function blockerTable({ blockers, blocker_count }: Failure, sites: Sites): HTMLElement | null {
  if (!blockers.length) return null;
  const rows = blockers.map((b) => [sites.details(b.site), el("code", address(b.address)), bytes(b.bytes_per_bank)]);
  return el(
    "div.blockers",
    el("h3", `Freeing ${counted(blocker_count, "buffer")} makes it fit`),
    table(["Site", ">Address", ">Per bank"], rows),
    blocker_count > rows.length && el("p.muted", `and ${blocker_count - rows.length} more`),
  );
}

export function failureCard(failure: Failure, sites: Sites, open: boolean): HTMLElement {
  const circumstances = [
    `at ${duration(failure.time)}`,
    failure.op,
    failure.count > 1 && counted(failure.count, "time"),
    failure.survived && "the job went on",
  ];
  const holders = failure.holders.length > 0 && el("div", el("h3", "Held then"), sites.table(failure.holders));
  const unit = failure.figures.length > 0 && failure.verdict !== "trace_region" && el("span.muted", "(all per bank)");
  const card = el(
    "details.failure",
    el("summary", el("span.verdict", failure.verdict.replaceAll("_", " ")), " ", el("strong.sentence", failure.summary)),
    el(
      "div.card",
      sites.details(failure.site, el("code", sites.name(failure.site))),
      el("p.muted", circumstances.filter(Boolean).join(" · ")),
      el("div.row", ...failure.figures.map(([label, value]) => figure(label, bytes(value))), unit),
      !failure.complete && el("p.note", "Not all live buffers could be recorded, so some holders are missing."),
      addressStrip(failure, sites),
      blockerTable(failure, sites),
      holders,
      ...failure.advice.map((line) => el("p.note", line)),
      el("details.muted", el("summary", "The runtime's message"), el("pre", failure.message)),
    ),
  );
  card.toggleAttribute("open", open);
  return card;
}
