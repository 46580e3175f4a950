// What was live at one moment, as a tree that opens down to single buffers.
import { bar, type Child, el, keyed, swatch, table } from "../shared/dom";
import { flameGraph } from "../shared/flame";
import { firstOf } from "../shared/more";
import { link, marked } from "../shared/route";
import { siteLabel, siteName, sourceLine } from "../shared/site";
import type { Colours } from "../shared/theme";
import { address, bytes } from "../shared/units";
import type { Job, Shares } from "./data";
import type { Facts, FactsAt } from "./facts";
import type { Buffer } from "./scene";
import { lastUse, lifeText } from "./stage";

export interface Share {
  facts: Facts;
  count: number;
  used: number;
}

/** The shares may add up to less than `used`, and the buffers be fewer than the shares count. */
export interface Held {
  used: number;
  shares: Share[];
  buffers: Buffer[];
}

export function unpackShares({ used, shares }: Shares, factsAt: FactsAt, buffers: Buffer[]): Held {
  return { used, shares: shares.map(([facts, count, bytes]) => ({ facts: factsAt(facts), count, used: bytes })), buffers };
}

export function heldBy(buffers: Buffer[], banks: number, used: number): Held {
  return { used, shares: buffers.map(({ facts, perBank }) => ({ facts, count: 1, used: perBank * banks })), buffers };
}

export function total(shares: Share[], of: "used" | "count" = "used"): number {
  return shares.reduce((sum, share) => sum + share[of], 0);
}

/** One step down the tree. */
interface Level {
  key: string;
  label: (colours: Colours) => Child[];
}

function named(text: string, otherwise = ""): Level {
  return { key: (text || otherwise).replaceAll("/", "|"), label: () => [text ? el("code", text) : el("span.muted", otherwise)] };
}

function lines({ site, callers }: Facts): Level[] {
  return [
    { key: site.key, label: (colours) => [swatch(colours.of(site.key)), siteLabel(site), sourceLine(site)] },
    ...callers.map((frame) => ({
      key: `${(frame.short_file ?? "").replaceAll("/", "|")}:${frame.line ?? frame.function ?? ""}`,
      label: () => [el("span.muted", "from "), el("code", siteName(frame)), sourceLine(frame)],
    })),
  ];
}

/** The numbered instances of a class stand under one row. */
function modules({ module }: Facts): Level[] {
  const parts = module.split("/").flatMap((part) => (/\[\d+\]$/.test(part) ? [part.replace(/\[\d+\]$/, "[*]"), part] : [part]));
  return parts.map((part) => named(part, "no module"));
}

/** For each way to add up: its title, the levels that always get a row, and those that do where they differ. */
export const GROUPINGS = {
  line: { title: "Line", levels: (facts: Facts) => [lines(facts).slice(0, 1), lines(facts).slice(1)] },
  module: { title: "Module", levels: (facts: Facts) => [[...modules(facts), ...lines(facts).slice(0, 1)], []] },
  op: { title: "Op", levels: (facts: Facts) => [[named(facts.op, "no op"), ...lines(facts).slice(0, 1)], []] },
  role: { title: "Role", levels: (facts: Facts) => [[named(facts.role.replaceAll("_", " "), "unknown"), ...lines(facts).slice(0, 1)], []] },
};
export type Grouping = keyof typeof GROUPINGS;

export function pathOf(facts: Facts, by: Grouping): string {
  return `${GROUPINGS[by].levels(facts).flat().map(({ key }) => key).join("/")}/`;
}

interface Branch {
  path: string;
  level: Level;
  depth: number;
  shares: Share[];
  used: number;
}

export interface Tree {
  /** Tells it from the page's other trees. */
  name: string;
  job: Job;
  banks: number;
  by: Grouping;
  colours: Colours;
  /** The path of the branch that is open, and the link or button that opens one. */
  open: string | null;
  opener: (path: string | null, ...label: Child[]) => HTMLElement;
  redraw: () => void;
}

export function linkOpener(path: string | null, ...label: Child[]): HTMLElement {
  return link("site", { site: path }, ...label);
}

function tensorsOf(shares: Share[]): string {
  const tensors = new Set([...shares].sort((a, b) => b.used - a.used).map(({ facts }) => facts.tensor).filter(Boolean));
  const [largest = ""] = tensors;
  return tensors.size > 1 ? `${largest} and ${tensors.size - 1} more` : largest;
}

export function heldTable({ used, shares, buffers }: Held, tree: Tree): HTMLElement {
  const { by, colours, redraw } = tree;
  const levels = new Map([...new Set([...shares, ...buffers].map(({ facts }) => facts))].map((facts) => {
    const [always = [], differing = []] = GROUPINGS[by].levels(facts);
    return [facts, { all: [...always, ...differing], always: always.length }];
  }));
  const rows: Child[][] = [];
  const add = (indent: number, name: Child, ...cells: Child[]) => {
    const first = el("div.branch", name);
    first.style.paddingLeft = `${indent * 18}px`;
    rows.push([first, ...Array.from({ length: 4 }, (_, i) => cells[i])]);
  };

  /** Passes over callers that all have in common. */
  const split = (path: string, depth: number, inside: Share[]): Branch[] => {
    const branches = new Map<string, Branch>();
    for (const share of inside) {
      const level = levels.get(share.facts)?.all[depth] ?? { ...named("", "called directly"), key: "" };
      const branch = branches.get(level.key) ?? { path: `${path}${level.key}/`, level, depth: depth + 1, shares: [], used: 0 };
      branches.set(level.key, branch).get(level.key)?.shares.push(share);
      branch.used += share.used;
    }
    const [only] = branches.size === 1 ? branches.values() : [];
    if (only?.level.key === "") return [];
    if (only && inside.every(({ facts }) => depth >= (levels.get(facts)?.always ?? 0))) return split(only.path, only.depth, inside);
    return [...branches.values()].sort((a, b) => b.used - a.used);
  };

  const addBuffers = ({ path, shares: inside }: Branch, indent: number) => {
    const prefix = path.replace(/\/+$/, "/");
    const mine = buffers.filter(({ facts }) => (path.endsWith("//") ? pathOf(facts, by) === prefix : pathOf(facts, by).startsWith(prefix)));
    const [shown, more] = firstOf(`${tree.name} ${path}`, mine.sort((a, b) => b.perBank - a.perBank), redraw);
    for (const buffer of shown) {
      const { label, module, op, tensor } = buffer.facts;
      const [life, use] = [lifeText(buffer, tree.job), lastUse(buffer)];
      const about = [[label, op, module, life && `lived ${life}`].filter(Boolean).join(" · "), ...(use.length ? [" · last use: ", ...use] : [])];
      add(indent, el("span.buffer", el("code", address(buffer.address)), " ", el("span.muted", ...about)), tensor, null, bytes(buffer.perBank * tree.banks));
    }
    if (more) add(indent, more);
    if (mine.length > 0) return;
    // Only their sums are known.
    const [kinds, further] = firstOf(`${tree.name} ${path}`, [...inside].sort((a, b) => b.used - a.used), redraw);
    for (const { facts, count, used } of kinds) {
      add(indent, el("span.muted", [facts.label, facts.op, facts.module].filter(Boolean).join(" · ") || "buffers"), facts.tensor, String(count), bytes(used));
    }
    if (further) add(indent, further);
  };

  const addBranches = (branches: Branch[], indent: number, parent: string | null) => {
    const [shown, more] = firstOf(`${tree.name} ${parent ?? ""} branches`, branches, redraw);
    for (const branch of shown) {
      const own = branch.path.slice(0, -1);
      const chosen = `${tree.open ?? ""}/`.startsWith(branch.path);
      const parts = chosen || branch.used > used / 2 ? split(branch.path, branch.depth, branch.shares) : [];
      const opener = keyed(branch.path, tree.opener(tree.open === own ? parent : own, ...branch.level.label(colours)));
      opener.setAttribute("aria-expanded", String(chosen || parts.length > 0));
      const share = el("span.share", `${((100 * branch.used) / used).toFixed(1)}%`, bar(branch.used / used, ".exact"));
      add(indent, marked(opener, tree.open === own), tensorsOf(branch.shares), String(total(branch.shares, "count")), bytes(branch.used), share);
      if (parts.length > 0) addBranches(parts, indent + 1, own);
      else if (chosen) addBuffers(branch, indent + 1);
    }
    if (more) add(indent, more, null, null, bytes(total(branches.slice(shown.length).flatMap((each) => each.shares))));
  };

  addBranches(split("", 0, shares), 0, null);
  const element = table([GROUPINGS[by].title, "Tensors", ">Buffers", ">Used", ">Share"], rows);
  element.classList.add("held");
  return element;
}

export function heldFlame(title: string, { shares }: Held, colours: Colours, widened: string[]): HTMLElement {
  const stacks = shares.map(({ facts: { site, callers }, used }) => {
    const own = [...callers].reverse().concat({ ...site, scope: undefined, qualifier: undefined } as typeof site).map((frame) => siteName(frame));
    const names = [site.scope && `[${site.scope}]`, ...own, site.qualifier && `(${site.qualifier})`];
    const frames = names.flatMap((name) => (name ? [{ key: name, name }] : []));
    return { frames, bytes: used, colour: colours.of(site.key) };
  });
  return flameGraph(title, stacks, widened);
}
