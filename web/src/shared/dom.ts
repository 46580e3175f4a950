type Child = Node | string | false | null;

/** Makes an element from "tag.class.class". Strings become text, never markup. */
export function el(selector: string, ...children: Child[]): HTMLElement {
  const [tag = "div", ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter((child) => child !== false && child !== null));
  return element;
}

export function button(selector: string, onClick: () => void, ...children: Child[]): HTMLElement {
  const element = el(`button.${selector}`, ...children);
  element.addEventListener("click", onClick);
  return element;
}

/** A heading that begins with ">" makes its column right-aligned. */
export function table(headings: string[], rows: Child[][]): HTMLElement {
  const row = (tag: string, cells: Child[]) =>
    el("tr", ...cells.map((cell, i) => el(headings[i]?.startsWith(">") ? `${tag}.number` : tag, cell)));
  const titles = headings.map((heading) => heading.replace(/^>/, ""));
  return el("table", el("thead", row("th", titles)), el("tbody", ...rows.map((cells) => row("td", cells))));
}

export function swatch(colour: string): HTMLElement {
  const element = el("span.swatch");
  element.style.background = colour;
  return element;
}

export function figure(label: string, value: string): HTMLElement {
  return el("div.figure", el("span.muted", label), el("strong", value));
}

export function percent(share: number): string {
  return `${100 * share}%`;
}
