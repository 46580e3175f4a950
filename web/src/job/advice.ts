import { type Child, el, keyed, note, section } from "../shared/dom";
import { firstOf } from "../shared/more";
import { chosen, link, marked, NO_PLACE, revealing } from "../shared/route";
import type { Kind, Saving, Savings } from "../shared/schema";
import { siteLabel, sourceLine } from "../shared/site";
import { bytes } from "../shared/units";
import type { Job, Pool, Run } from "./data";
import type { Effect } from "./timeline";

const ALL = "all";

/** What the address asks to be drawn on this pool's timeline. */
export function chosenEffect({ advice }: Run, pool: Pool): Effect | undefined {
  if (!advice) return undefined;
  if (chosen("advice") === ALL) return { piece: advice.advice.length, label: "with all the advice" };
  const piece = Number(chosen("advice")) - 1;
  return advice.advice[piece]?.kind === pool.kind ? { piece, label: `with piece ${piece + 1} of the advice` } : undefined;
}

export function fullestPool(pools: Pool[], kind: Kind): Pool | undefined {
  return pools.filter((pool) => pool.kind === kind).sort((a, b) => b.peak - a.peak)[0];
}

function effectLink({ fullest }: Run, job: Job, shown: Pool | undefined, kind: Kind, piece: string): Child {
  const at = fullest.find((each) => each.kind === kind);
  const own = at?.job === job.id;
  if (!at || (own && !job.pools.some(({ id }) => id === at.pool))) return false;
  const here = own && at.pool === shown?.id;
  const current = here && chosen("advice") === piece;
  const changes = { ...(!here && NO_PLACE), ...(!own && { job: at.job }), pool: String(at.pool), advice: current ? null : piece };
  const text = own ? "Draw" : `Draw in pid ${at.pid ?? "N/A"}`;
  return keyed(`advice ${kind} ${piece}`, marked(revealing(".timeline", link("pill", changes, text)), current));
}

function gain({ type, kind, saves_bytes, l1_margin_gain_bytes_per_core: margin }: Saving): string {
  const saved = saves_bytes > 0 && `${bytes(saves_bytes)} off the ${kind.toUpperCase()} ${type === "region" ? "region" : "peak"}`;
  return [saved, margin && margin > 0 && `${bytes(margin)} more L1 margin`].filter(Boolean).join(", ");
}

function together({ peak_bytes, together }: Savings, draw: (kind: Kind) => Child): HTMLElement[] {
  return (Object.keys(peak_bytes) as Kind[]).flatMap((kind) => {
    const [before, after] = [peak_bytes[kind], together.peak_bytes[kind]];
    if (before === after) return [];
    const fits = kind === "dram" && together.fits !== null ? ` The job would ${together.fits ? "then" : "still not"} fit.` : "";
    const text = `With all of them, the ${kind.toUpperCase()} peak falls from ${bytes(before)} to ${bytes(after)}.${fits}`;
    return el("div.piece", el("strong", text), draw(kind));
  });
}

export function adviceSection(run: Run, job: Job, shown: Pool | undefined, redraw: () => void): Child {
  const { advice, no_advice } = run;
  if (!advice) return no_advice && section("Advice", "", note(no_advice));
  const [pieces, more] = firstOf("advice", advice.advice, redraw);
  const items = pieces.map((piece, i) =>
    el(
      "div.piece",
      el(
        "div",
        el("strong", `${i + 1}. ${gain(piece)}`),
        el("p", piece.text),
        ...[piece.site, piece.free_after].map((site) => site && el("p.line", siteLabel(site), sourceLine(site))),
      ),
      piece.type !== "region" && effectLink(run, job, shown, piece.kind, String(i + 1)),
    ),
  );
  const hint = items.length ? "Each figure comes from a replay with that change alone." : "No change that was tried lowers a peak.";
  return section("Advice", hint, ...together(advice, (kind) => effectLink(run, job, shown, kind, ALL)), ...items, more, ...advice.notices.map(note));
}
