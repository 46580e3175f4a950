export type Child = Node | string | false | null | undefined;

export function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}

/** Makes an element from "tag.class.class". Strings become text, never markup. */
export function el(selector: string, ...children: Child[]): HTMLElement {
  const [tag = "div", ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

export function button(selector: string, onClick: () => void, ...children: Child[]): HTMLElement {
  const element = el(`button.${selector}`, ...children);
  element.addEventListener("click", onClick);
  return element;
}

/** Names an element whose text changes, so that it is known again after a redraw. */
export function keyed(key: string, element: HTMLElement): HTMLElement {
  element.dataset.key = key;
  return element;
}

/** A heading that begins with ">" makes its column right-aligned. */
export function table(headings: string[], rows: Child[][]): HTMLElement {
  const titles = headings.map((heading) => heading.replace(/^>/, ""));
  const cell = (tag: string, content: Child, i: number) => {
    const element = el(headings[i]?.startsWith(">") ? `${tag}.number` : tag, content);
    if (i > 0 && content) element.dataset.title = titles[i]; // A narrow screen has no row of headings.
    return element;
  };
  const row = (tag: string, cells: Child[]) => el("tr", ...cells.map((content, i) => cell(tag, content, i)));
  return el("table", el("thead", row("th", titles)), el("tbody", ...rows.map((cells) => row("td", cells))));
}

export function section(title: string, hint: string, ...content: Child[]): HTMLElement {
  return el("section.card", el("div.row.heading", el("h2", title), el("span.muted", hint)), ...content);
}

export function note(text: string): HTMLElement {
  return el("p.note", el("span.sentence", text));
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

export function bar(share: number, classes = ""): HTMLElement {
  const fill = el("span");
  fill.style.width = percent(Math.min(1, share));
  return el(`span.meter${classes}`, share > 0 && fill);
}
