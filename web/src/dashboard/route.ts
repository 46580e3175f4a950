// All that is chosen on the page is in its address, after the #.
import { el } from "../shared/dom";

type Changes = Partial<Record<"chip" | "kind" | "span" | "until" | "job" | "pool" | "site" | "token", string | null>>;

export function chosen(name: keyof Changes): string | null {
  return new URLSearchParams(location.hash.slice(1)).get(name);
}

export function hashWith(changes: Changes): string {
  const choices = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) choices.delete(name);
    else choices.set(name, value);
  }
  return `#${choices.toString()}`;
}

export function link(classes: string, changes: Changes, ...children: (Node | string | false | null)[]): HTMLElement {
  const element = el(classes ? `a.${classes}` : "a", ...children);
  element.setAttribute("href", hashWith(changes));
  return element;
}

export function marked(element: HTMLElement, current: boolean): HTMLElement {
  if (current) element.setAttribute("aria-current", "true");
  return element;
}
