import { el } from "./dom";
import { counted } from "./units";

/** The badges of a job that has had any. */
export function incidents(failures: number | null, hazards: number | null): HTMLElement[] {
  const badge = (count: number | null, noun: string) => (count ? [el("span.verdict", counted(count, noun))] : []);
  return [...badge(failures, "failure"), ...badge(hazards, "hazard")];
}
