import { type Child, el, present } from "./dom";

/** By name, since rows come and go; the count tells namesakes apart. */
function byKey<T extends HTMLElement>(elements: NodeListOf<T>): Map<string, T> {
  const counts = new Map<string, number>();
  return new Map(
    [...elements].map((element) => {
      const name = element.dataset.key ?? element.textContent ?? "";
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return [`${counts.get(name) ?? 0} ${name}`, element];
    }),
  );
}

/** Lets `change` redraw the inside of `root`, and keeps the focus, the scrolling and what is unfolded. */
export function keepingPlace(root: HTMLElement, change: () => void): void {
  const controls = () => byKey(root.querySelectorAll<HTMLElement>("a, button, summary"));
  const folds = () => byKey(root.querySelectorAll<HTMLDetailsElement>("details[data-key]"));
  const [focused] = [...controls()].find(([, each]) => each === document.activeElement) ?? [];
  const open = new Map([...folds()].map(([key, fold]) => [key, fold.open]));
  const scrolled = scrollY;
  change();
  for (const [key, fold] of folds()) fold.open = open.get(key) ?? fold.open;
  if (focused) {
    root.tabIndex = -1; // If the control is gone, Tab goes on from here.
    (controls().get(focused) ?? root).focus({ preventScroll: true });
  }
  if (scrollY !== scrolled) scrollTo(0, scrolled);
}

/** A part of a page that is drawn again only when what it shows has changed. */
export class Part {
  readonly root = el("div.stack");
  private inputs?: unknown[];

  draw(inputs: unknown[], make: (redraw: () => void) => Child[]): void {
    if (this.inputs && inputs.every((input, i) => Object.is(input, this.inputs?.[i]))) return;
    this.inputs = inputs;
    const redraw = () => {
      keepingPlace(this.root, () => {
        this.root.replaceChildren(...present(make(redraw)));
      });
    };
    redraw();
  }
}
