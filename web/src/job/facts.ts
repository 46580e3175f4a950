import { type Child, el, swatch } from "../shared/dom";
import type { Frame, Site } from "../shared/schema";
import { siteLabel, siteName, sourceLine } from "../shared/site";
import type { Colours } from "../shared/theme";
import type { Tables } from "./data";

/** All that describes a buffer or a launch. A text that is unknown is empty. */
export interface Facts {
  site: Site;
  /** From the innermost. */
  callers: Frame[];
  role: string;
  op: string;
  module: string;
  tensor: string;
  label: string;
}

export type FactsAt = (index: number) => Facts;

/** For an index that the server's own tables vouch for. */
export function at<T>(list: ArrayLike<T>, index: number): T {
  return list[index] as T;
}

export function unpackFacts({ frames, sites, stacks, texts, facts }: Tables): FactsAt {
  const places = stacks.map(([site, ...callers]) => ({ site: at(sites, site), callers: callers.map((id) => at(frames, id)) }));
  const all = facts.map(([stack, role, op, module, tensor, label]) => ({
    ...at(places, stack),
    role: at(texts, role),
    op: at(texts, op),
    module: at(texts, module),
    tensor: at(texts, tensor),
    label: at(texts, label),
  }));
  return (index) => at(all, index);
}

/** Asks `test` once for each. */
export function remembered<T>(test: (facts: Facts) => T): (facts: Facts) => T {
  const known = new Map<Facts, T>();
  return (facts) => {
    if (!known.has(facts)) known.set(facts, test(facts));
    return known.get(facts) as T;
  };
}

/** Whether each of the words is somewhere in the facts, in any case. */
export function matcher(search: string): (facts: Facts) => boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return () => true;
  return remembered(({ site, callers, role, op, module, tensor, label }) => {
    const lines = [site, ...callers].flatMap((frame) => [siteName(frame), frame.source]);
    const text = [...lines, role, op, module, tensor, label].join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

export function colouredLine(site: Site, colours: Colours): HTMLElement {
  return el("span", swatch(colours.of(site.key)), siteLabel(site), sourceLine(site));
}

/** A line of a tooltip, unless there is no value. */
export function fact(name: string, ...value: Child[]): Child {
  return value.some(Boolean) && el("div.fact", el("span.muted", name), el("span", ...value));
}

export function factLines({ site, callers, role, op, module, tensor, label }: Facts, colours: Colours): Child[] {
  return [
    fact("Tensor", tensor && el("strong", tensor)),
    fact("Label", label),
    fact("Line", colouredLine(site, colours)),
    fact("From", callers[0] && el("span", el("code", siteName(callers[0])), sourceLine(callers[0]))),
    fact("Op", op),
    fact("Module", module),
    fact("Role", role !== "tensor" && role.replaceAll("_", " ")),
  ];
}
