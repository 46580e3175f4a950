import { el, table } from "../shared/dom";
import type { Site, Trace } from "../shared/schema";
import { siteLabel, sourceLine } from "../shared/site";
import { address, bytes, counted } from "../shared/units";
import type { Job } from "./data";

export function traceTable(traces: Trace[]): HTMLElement {
  const rows = traces.map((trace) => [
    String(trace.id),
    siteLabel(trace.site),
    bytes(trace.bytes),
    String(trace.replays),
    trace.state,
  ]);
  return table(["Trace", "Begun at", ">Size", ">Replays", "State"], rows);
}

export function hazardCard(hazard: Job["hazards"][number]): HTMLElement {
  const party = (part: string, site: Site) => el("p", `${part} `, siteLabel(site), " ", sourceLine(site));
  const card = el(
    "details.failure.hazard",
    el("summary", el("span.verdict", "hazard"), " ", el("strong.sentence", hazard.headline)),
    el(
      "div.card",
      el("p.muted", `${hazard.kind.toUpperCase()} at ${address(hazard.address)} · ${counted(hazard.count, "time")}`),
      party(`The buffer of ${bytes(hazard.buffer.used_bytes)} was made at`, hazard.buffer.site),
      party(hazard.trace ? "Replays write there for" : "The other owner is from", hazard.site),
      hazard.trace && party(`That is in trace ${hazard.trace.id}, begun at`, hazard.trace.site),
      el("p.note", hazard.advice),
    ),
  );
  card.toggleAttribute("open", true);
  return card;
}
