// All that is chosen on a page is in its address, after the #.
import { type Child, el } from "./dom";

/** What is chosen within a pool, and so is forgotten with it. */
export const NO_PLACE = { site: null, at: null, from: null, to: null, low: null, high: null, advice: null };
export const NO_JOB = { ...NO_PLACE, job: null, pool: null, axis: null, by: null, find: null, first: null, last: null };
export type Changes = Partial<Record<keyof typeof NO_JOB | "chip" | "kind" | "span" | "until" | "run" | "token", string | null>>;

let toReveal: string | undefined;

export function chosen(name: keyof Changes): string | null {
  return new URLSearchParams(location.hash.slice(1)).get(name);
}

/** Whole, since a page in a notebook's frame would take a bare # for the notebook's. */
function addressWith(changes: Changes): string {
  const choices = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) choices.delete(name);
    else choices.set(name, value);
  }
  return `${location.href.replace(/#.*/, "")}#${choices.toString()}`;
}

/** Makes a step that Back undoes. `result` selects where its outcome shows. */
export function choose(changes: Changes, result?: string): void {
  toReveal = result;
  // A page in a frame may not navigate, even within itself.
  if (addressWith(changes) !== location.href) history.pushState(null, "", addressWith(changes));
  dispatchEvent(new Event("hashchange"));
}

/** Changes the address with no such step, and tells nobody. */
export function amend(changes: Changes): void {
  history.replaceState(null, "", addressWith(changes));
}

/** Scrolls to the outcome of the latest choice. Call it once that is drawn. */
export function revealResult(): void {
  if (toReveal) document.querySelector(toReveal)?.scrollIntoView({ block: "nearest" });
  toReveal = undefined;
}

export function link(classes: string, changes: Changes, ...children: Child[]): HTMLElement {
  const element = el(classes ? `a.${classes}` : "a", ...children);
  element.setAttribute("href", addressWith(changes));
  element.dataset.changes = JSON.stringify(changes);
  return element;
}

export function revealing(result: string, element: HTMLElement): HTMLElement {
  element.dataset.result = result;
  return element;
}

export function marked(element: HTMLElement, current: boolean): HTMLElement {
  if (current) element.setAttribute("aria-current", "true");
  return element;
}

/** Calls `draw` whenever the address changes. */
export function followAddress(draw: () => void): void {
  addEventListener("hashchange", draw);
  // A link may be older than the rest of the address, so its own changes are applied anew when it is used.
  const use = (event: MouseEvent) => {
    const used = event.target instanceof Element ? event.target.closest<HTMLElement>("a[data-changes]") : null;
    if (!used) return;
    const changes = JSON.parse(used.dataset.changes ?? "{}") as Changes;
    used.setAttribute("href", addressWith(changes));
    if (event.type !== "click" || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(changes, used.dataset.result);
  };
  for (const type of ["click", "auxclick", "contextmenu"] as const) addEventListener(type, use);
}
