import { bar, el } from "../shared/dom";
import type { Identity, Quality } from "../shared/schema";
import { bytes } from "../shared/units";
import type { Level, Status } from "./data";

/** Shows the error of some work, or takes the last one away. */
export type Report = (work: Promise<unknown>) => Promise<void>;

/** One of the dashboard's pages. */
export interface View {
  root: HTMLElement;
  /** Called with each new status, and when the address changes. */
  update(status: Status): void;
  close(): void;
}

/**
 * Makes the children of `target` like `wanted`, and keeps the nodes that it can, so that focus and selection outlive
 * a refresh. Listeners are not carried over: use it for text and links.
 */
export function patch(target: Element, wanted: Node[]): void {
  wanted.forEach((node, i) => {
    const old = target.childNodes[i];
    if (!old) {
      target.append(node);
    } else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName) {
      for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
      for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      patch(old, [...node.childNodes]);
    } else if (!old.isEqualNode(node)) {
      old.replaceWith(node);
    }
  });
  while (target.childNodes.length > wanted.length) target.lastChild?.remove();
}

const QUALITY_MARKS: Record<string, string> = { approximate: "≈ ", lossy: "≥ " };

/** A figure that is not exact has its own style and mark. */
export function amount(count: number | null, quality: Quality): HTMLElement {
  const text = quality === "untracked" && count === null ? "untracked" : bytes(count);
  const element = el(`span.amount.${quality}`, (count === null ? "" : (QUALITY_MARKS[quality] ?? "")) + text);
  element.title = quality;
  return element;
}

export function meter({ used_bytes, capacity_bytes, quality }: Level): HTMLElement {
  const share = used_bytes !== null && capacity_bytes ? used_bytes / capacity_bytes : 0;
  return bar(share, `.${quality}${share > 0.9 ? ".full" : ""}`);
}

export function reading(value: number | null, unit: string): string {
  return value === null ? "N/A" : `${value.toFixed(0)} ${unit}`;
}

export function owner({ user, pod, slurm_job }: Identity): string {
  return [user ?? "N/A", pod && `pod ${pod}`, slurm_job && `Slurm job ${slurm_job}`].filter(Boolean).join(" · ");
}

/** Steps by the golden angle, so that neighbours differ however many there are. */
export function deviceColour(place: number): string {
  return `hsl(${(250 + place * 137.5) % 360} 62% 60%)`;
}
