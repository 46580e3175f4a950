import { el, keyed, note } from "../shared/dom";
import { longTable } from "../shared/more";
import type { Site, Trace } from "../shared/schema";
import { siteLabel, sourceLine } from "../shared/site";
import { address, bytes, counted } from "../shared/units";
import type { Job } from "./data";

export function traceTable(name: string, traces: Trace[], redraw: () => void): HTMLElement {
  const row = ({ id, site, bytes: size, replays, state }: Trace) => [siteLabel(site), String(id), bytes(size), String(replays), state];
  return longTable(name, ["Begun at", ">Trace", ">Size", ">Replays", "State"], traces, row, redraw);
}

export function hazardCard(hazard: Job["hazards"]["rows"][number]): HTMLElement {
  const party = (part: string, site: Site) => el("p", `${part} `, siteLabel(site), " ", sourceLine(site));
  const name = `hazard ${hazard.time}`;
  const card = el(
    "details.failure.hazard",
    keyed(name, el("summary", el("span.verdict", "hazard"), " ", el("strong.sentence", hazard.headline))),
    el(
      "div.card",
      el("p.muted", `${hazard.kind.toUpperCase()} at ${address(hazard.address)} · ${counted(hazard.count, "time")}`),
      party(`The buffer of ${bytes(hazard.buffer.used_bytes)} was made at`, hazard.buffer.site),
      party(hazard.trace ? "Replays write there for" : "The other owner is from", hazard.site),
      hazard.trace && party(`That is in trace ${hazard.trace.id}, begun at`, hazard.trace.site),
      note(hazard.advice),
    ),
  );
  card.toggleAttribute("open", true);
  return keyed(name, card);
}
