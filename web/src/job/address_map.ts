// Which buffer held which addresses, over time; with the program buffers, and what traces write to.
import { type Drawing, type Pen, type Range, side } from "../shared/plot";
import { ink, Raster } from "../shared/raster";
import { siteLabel } from "../shared/site";
import { NEUTRAL, themed } from "../shared/theme";
import { address, bytes } from "../shared/units";
import type { Overlay } from "./data";
import { fact, factLines, remembered } from "./facts";
import type { Block, Scene } from "./scene";
import { bufferLines, FAINT, frameOf, momentLines, paintMarks, type Stage } from "./stage";

/** An allocator hands out from both ends, so a wide middle that nothing in view touches is left out. */
class Fold {
  readonly shown: Range;
  readonly at: number = Infinity;
  readonly skipped: number = 0;

  constructor(pool: Range, ranges: Range[], chosen?: Range) {
    const middle = (pool[0] + pool[1]) / 2;
    let [low, bottomEnd, topBegin, high] = [Infinity, -Infinity, Infinity, -Infinity];
    for (const [begin, end] of ranges) {
      [low, high] = [Math.min(low, begin), Math.max(high, end)];
      if (begin < middle) bottomEnd = Math.max(bottomEnd, end);
      else topBegin = Math.min(topBegin, begin);
    }
    const gap = topBegin - bottomEnd;
    if (!chosen && gap < Infinity && gap > (high - low) / 2) {
      const kept = (high - low - gap) / 20;
      [this.at, this.skipped] = [bottomEnd + kept, gap - 2 * kept];
    }
    this.shown = chosen ?? (low < high ? [low, high - this.skipped] : pool);
  }

  folded([begin, end]: Range): Range {
    return begin < this.at ? [begin, end] : [begin - this.skipped, end - this.skipped];
  }

  unfolded(y: number): number {
    return y < this.at ? y : y + this.skipped;
  }
}

function hatching({ context }: Pen, colour: string): CanvasPattern | string {
  const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 });
  const pen = tile.getContext("2d");
  if (pen) pen.fillStyle = colour;
  for (let i = 0; i < 8; i++) pen?.fillRect(i, 7 - i, 1, 1);
  return context.createPattern(tile, "repeat") ?? colour;
}

export function addressMap(scene: Scene, stage: Stage, poolRange: Range, chosen?: Range): Drawing {
  const { pool, axis, x, colours } = stage;
  const [first, last] = [scene.momentAt(axis, x[0]), scene.momentAt(axis, x[1])];
  const addressesOf = (block: Block): Range => [block.address, block.address + block.perBank];
  const spanOf = ({ begin, end }: Block): Range => [scene.x(axis, begin), scene.x(axis, end)];
  const overlaySpan = ({ from, to }: Overlay): Range => [from[axis], to[axis]];
  const blocks = scene.blocks.filter(({ begin, end }) => end >= first && begin <= last);
  const overlays = pool.overlays.rows.filter(({ from, to }) => to[axis] >= x[0] && from[axis] <= x[1]);
  const programs = [...(pool.kind === "l1" ? scene.launches : [])]
    .filter(([moment, { program }]) => program > 0 && moment >= first && moment <= last)
    .map(([moment, { facts, program }]) => ({
      facts,
      span: [scene.x(axis, moment), scene.x(axis, moment + 1)] as Range,
      range: [poolRange[0], poolRange[0] + program] as Range,
    }));
  const fold = new Fold(poolRange, [...blocks.map(addressesOf), ...[...overlays, ...programs].map(({ range }) => range)], chosen);

  const paint = (pen: Pen) => {
    const { context } = pen;
    const raster = new Raster(pen);
    const fill = (pixel: number, span: Range, range: Range) => {
      const shift = range[0] < fold.at ? 0 : fold.skipped;
      const left = pen.x(span[0]);
      const top = pen.y(range[1] - shift);
      raster.fill(pixel, left, top, left + side(pen.x(span[1]) - left), top + side(pen.y(range[0] - shift) - top));
    };
    const inkOf = (alpha: number) => remembered((facts) => ink(colours.of(facts.site.key), stage.stressed(facts) ? alpha : FAINT));
    const [single, merged] = [inkOf(1), inkOf(0.6)];
    for (const { span, range } of programs) fill(ink(NEUTRAL), span, range);
    for (const block of blocks) fill((block.count > 0 ? merged : single)(block.facts), spanOf(block), addressesOf(block));
    raster.show();
    const hatched = hatching(pen, themed("muted"));
    [context.strokeStyle, context.lineWidth] = [themed("danger"), 3 * devicePixelRatio];
    for (const overlay of [...overlays].reverse()) {
      if (overlay.trace !== null) pen.fill(hatched, overlaySpan(overlay), fold.folded(overlay.range));
      else context.strokeRect(...pen.rectangle(overlaySpan(overlay), fold.folded(overlay.range)));
    }
    pen.rule("y", fold.at, themed("muted"), `${bytes(Math.round(fold.skipped))} per bank left out`);
    paintMarks(pen, stage.marks, themed, false);
  };

  const describe: Drawing["describe"] = (pointed, y, near) => {
    const place = fold.unfolded(y);
    // What is right under the pointer, or else what is too thin to be hit.
    const under = <T>(items: T[], span: (item: T) => Range, range: (item: T) => Range) => {
      const within = ([from, to]: Range, value: number, slack: number) => from - slack <= value && value <= to + slack;
      const hit = (slack: number) => items.find((item) => within(range(item), place, slack * near.y) && within(span(item), pointed, slack * near.x));
      return hit(0) ?? hit(1);
    };
    const block = under(blocks, spanOf, addressesOf);
    const program = under(programs, ({ span }) => span, ({ range }) => range);
    const overlay = under(overlays, overlaySpan, ({ range }) => range);
    const other = overlay && siteLabel(stage.factsAt(overlay.facts).site);
    const what = block ? bufferLines(block, stage)
      : program ? [fact("Program", `${bytes(program.range[1] - program.range[0])} per core`), ...factLines(program.facts, colours)]
      : [fact(address(place), scene.whole ? "free" : "free, or a buffer too small for this zoom")];
    const moment = scene.momentAt(axis, pointed);
    return [
      ...what,
      overlay && (overlay.trace === null ? fact("Hazard", "also owned by ", other) : fact(`Trace ${overlay.trace}`, "writes here for ", other)),
      ...(moment >= 0 && !block ? momentLines(stage.job, scene, moment) : []),
    ];
  };

  const zoom: Drawing["zoom"] = (range, box) => stage.zoom?.(range, box?.map(fold.unfolded.bind(fold)) as Range | undefined);
  return { ...frameOf(stage), y: fold.shown, yTick: (y) => address(fold.unfolded(y)), paint, describe, zoom };
}
