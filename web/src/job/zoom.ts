import { el } from "../shared/dom";
import type { Range } from "../shared/plot";
import { type Changes, chosen, link } from "../shared/route";

type Ends = readonly ["from", "to"] | readonly ["low", "high"] | readonly ["first", "last"];

/** The part of `whole` that the address holds under these two names, if that is a sound one. */
export function chosenRange([low, high]: Ends, whole: Range): Range | undefined {
  const [from, to] = [Math.max(whole[0], Number(chosen(low) ?? NaN)), Math.min(whole[1], Number(chosen(high) ?? NaN))];
  return from < to ? [from, to] : undefined;
}

export function rangeChoice([low, high]: Ends, range: Range | undefined): Changes {
  const text = (value: number | undefined) => (value === undefined ? null : String(Number(value.toPrecision(13))));
  return { [low]: text(range?.[0]), [high]: text(range?.[1]) };
}

/** Links that do by keyboard what a drag does. Zooming in keeps `centre` in view, if it is. */
export function zoomLinks(ends: Ends, [from, to]: Range, whole: Range, moves: [string, string], narrowest: number, centre?: number) {
  const move = (title: string, middle: number, factor: number) => {
    const size = Math.min(whole[1] - whole[0], Math.max(narrowest, factor * (to - from)));
    const begin = Math.max(whole[0], Math.min(middle - size / 2, whole[1] - size));
    return link("pill", rangeChoice(ends, size < whole[1] - whole[0] ? [begin, begin + size] : undefined), title);
  };
  const middle = (from + to) / 2;
  const kept = centre !== undefined && from <= centre && centre <= to ? centre : middle;
  const all = link("pill", rangeChoice(ends, undefined), "All");
  return el("span.group", all, move("Zoom in", kept, 1 / 4), move("Zoom out", middle, 4), move(moves[0], from, 1), move(moves[1], to, 1));
}
