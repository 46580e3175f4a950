import { button, type Child, el, keyed, table } from "./dom";

const FIRST_ROWS = 10;
const FURTHER_ROWS = 50;
const opened = new Map<string, number>();

/** The first of a list, and a button that adds more. What has been added stays, by the list's name. */
export function firstOf<T>(name: string, items: T[], redraw: () => void): [shown: T[], more: HTMLElement | false] {
  const count = opened.get(name) ?? FIRST_ROWS;
  if (items.length <= count + 1) return [items, false];
  const open = () => {
    opened.set(name, count + FURTHER_ROWS);
    redraw();
  };
  const more = button("more", open, `${(items.length - count).toLocaleString("en")} more`);
  return [items.slice(0, count), keyed(`more ${name}`, more)];
}

export function longTable<T>(name: string, headings: string[], items: T[], row: (item: T) => Child[], redraw: () => void) {
  const [shown, more] = firstOf(name, items, redraw);
  return el("div", table(headings, shown.map(row)), more);
}
