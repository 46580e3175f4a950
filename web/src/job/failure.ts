import { button, type Child, el, figure, keyed, note, percent } from "../shared/dom";
import { longTable } from "../shared/more";
import { link, NO_PLACE, revealing } from "../shared/route";
import { siteLabel, siteName, sourceLine } from "../shared/site";
import type { Colours } from "../shared/theme";
import { address, bytes, counted, duration } from "../shared/units";
import type { Failure, Job, Placed, Run } from "./data";
import { colouredLine, type FactsAt } from "./facts";
import { heldTable, total, unpackShares } from "./held";
import type { Buffer } from "./scene";
import { traceTable } from "./traces";

const STRIP_PIXELS = 1200;
/** By failure: the branch of its holders that is open. */
const opened = new Map<string, string | null>();

export interface Telling {
  run: Run;
  job: Job;
  factsAt: FactsAt;
  colours: Colours;
  redraw: () => void;
}

/** The pool's address range at the failure, with a mark under each blocker. */
function addressStrip([low, high]: [number, number], buffers: Buffer[], blockers: Buffer[], colours: Colours): HTMLElement {
  const canvas = Object.assign(document.createElement("canvas"), { width: STRIP_PIXELS, height: 1 });
  const context = canvas.getContext("2d");
  const scale = STRIP_PIXELS / (high - low);
  for (const buffer of buffers) {
    if (context) context.fillStyle = colours.of(buffer.facts.site.key);
    context?.fillRect(Math.floor((buffer.address - low) * scale), 0, Math.ceil(buffer.perBank * scale), 1);
  }
  const marks = blockers.map((blocker) => {
    const mark = el("span");
    mark.style.left = percent((blocker.address - low) / (high - low));
    mark.style.width = percent(blocker.perBank / (high - low));
    return mark;
  });
  const ends = [el("code", address(low)), marks.length ? "blockers are underlined" : "", el("code", address(high))];
  return el("div.strip", canvas, el("div.marks", ...marks), el("div.ends.muted", ...ends));
}

function figures({ why }: Failure): Child[] {
  const all = Object.entries({
    Requested: why.requested_bytes_per_bank,
    Free: why.free_bytes_per_bank,
    "Largest free block": why.largest_free_bytes_per_bank,
    Capacity: why.capacity_bytes_per_bank,
    "Short by": why.short_by_bytes_per_bank,
  }).flatMap(([label, value]) => (value === null ? [] : figure(label, bytes(value))));
  return [...all, all.length > 0 && why.verdict !== "trace_region" && el("span.muted", "(all per bank)")];
}

export function failureCard(failure: Failure, open: boolean, { run, job, factsAt, colours, redraw }: Telling): HTMLElement {
  const { why } = failure;
  const name = `failure ${why.time}`;
  const facts = factsAt(failure.facts);
  const unpack = (rows: Placed[]) => rows.map(([id, address, perBank]) => ({ facts: factsAt(id), address, perBank }));
  const held = unpackShares(failure.held, factsAt, unpack(failure.held.buffers));
  const blockers = unpack(failure.held.blockers);
  const circumstances = [
    `at ${duration(failure.at.time)}`,
    facts.tensor,
    why.op,
    facts.module,
    why.count > 1 && counted(why.count, "time"),
    why.survived && "the job went on",
  ];
  const opener = (path: string | null, ...label: Child[]) => {
    const choose = () => {
      opened.set(name, path);
      redraw();
    };
    return button("site", choose, ...label);
  };
  const tree = { name, job, banks: why.banks ?? 1, by: "line" as const, colours, open: opened.get(name) ?? null, opener, redraw };
  const blockerRow = (each: Buffer) => [colouredLine(each.facts.site, colours), each.facts.tensor, el("code", address(each.address)), bytes(each.perBank)];
  const moment = { ...NO_PLACE, pool: String(why.pool), at: String(failure.at.step) };
  const stack = facts.callers.map((frame) => siteName(frame)).reverse();
  const card = el(
    "details.failure",
    keyed(name, el("summary", el("span.verdict", why.verdict.replaceAll("_", " ")), " ", el("strong.sentence", failure.headline))),
    el(
      "div.card",
      keyed(`${name} stack`, el("details", el("summary", siteLabel(why.site), sourceLine(why.site)), el("pre.muted", stack.join("\n")))),
      el(
        "p.row.muted",
        circumstances.filter(Boolean).join(" · "),
        run.recorded && job.pools.some(({ id }) => id === why.pool) && revealing(".timeline", link("", moment, "Show on the timeline")),
      ),
      el("div.row", ...figures(failure)),
      (!why.complete || total(held.shares) < held.used) && note("not all live buffers are here, so some holders are missing"),
      failure.range && addressStrip(failure.range, held.buffers, blockers, colours),
      blockers.length > 0 &&
        el(
          "div.blockers",
          el("h3", `Freeing ${counted(failure.blocker_count, "buffer")} makes it fit`),
          longTable(`${name} blockers`, ["Line", "Tensor", ">Address", ">Per bank"], blockers, blockerRow, redraw),
        ),
      held.shares.length > 0 && el("div", el("h3", "Held then"), heldTable(held, tree)),
      why.traces.length > 0 && traceTable(`${name} traces`, why.traces, redraw),
      ...why.advice.map(({ text }) => note(text)),
      keyed(`${name} message`, el("details.muted", el("summary", "The runtime's message"), el("pre", why.message))),
    ),
  );
  card.toggleAttribute("open", open);
  return keyed(name, card);
}
