import { type Child, el, section, table } from "../shared/dom";
import type { PeakSpread } from "../shared/schema";
import { siteLabel } from "../shared/site";
import { bytes } from "../shared/units";
import type { Run } from "./data";

function unevenSites(peak: PeakSpread): HTMLElement {
  const rows = peak.sites.map((each) => [
    siteLabel(each.site),
    bytes(each.most_bytes - each.least_bytes),
    `${bytes(each.most_bytes)} in rank ${each.most_rank}`,
    `${bytes(each.least_bytes)} in rank ${each.least_rank}`,
  ]);
  return table([`Where ranks differ in ${peak.kind.toUpperCase()}`, ">Difference", ">Most", ">Least"], rows);
}

export function rankComparison({ ranks, findings }: Run): Child {
  if (!ranks || ranks.tracked.length < 2) return null;
  const kinds = ranks.peaks.map((peak) => peak.kind);
  const rows = ranks.tracked.map((each) => [
    String(each.rank),
    each.host ?? "N/A",
    ...kinds.map((kind) => bytes(each.peak_bytes[kind])),
    String(each.failure_count),
    each.state,
  ]);
  return section(
    "Ranks",
    "Peaks are on each chip.",
    ...findings.map((line) => el("p", line)),
    table(["Rank", "Host", ...kinds.map((kind) => `>${kind.toUpperCase()}`), ">Failures", "State"], rows),
    ...ranks.peaks.filter((peak) => peak.sites.length).map(unevenSites),
  );
}
