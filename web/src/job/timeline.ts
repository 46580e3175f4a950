// What a pool held over time, from its events: a band for each line of code, the oldest at the bottom.
import type { Drawing, Pen } from "../shared/plot";
import { ink, Raster } from "../shared/raster";
import { NEUTRAL, themed } from "../shared/theme";
import { bytes } from "../shared/units";
import { at, fact, remembered } from "./facts";
import { type Block, countUpTo, type Scene } from "./scene";
import { bufferLines, capacityOf, FAINT, frameOf, momentLines, paintMarks, type Stage } from "./stage";

const MOST_BANDS = 250;

interface Band {
  colour: string;
  stressed: boolean;
  area: number;
  blocks: Block[];
}

/** The largest of those that are in view. What is left shows as a grey band on top. */
function bandsOf(scene: Scene, { axis, x, colours, stressed }: Stage): Band[] {
  const [first, last] = [scene.momentAt(axis, x[0]), scene.momentAt(axis, x[1])];
  const bands = new Map<string, Band>();
  const bandOf = remembered((facts) => {
    const key = `${facts.site.key} ${String(stressed(facts))}`;
    const band = bands.get(key) ?? { colour: colours.of(facts.site.key), stressed: stressed(facts), area: 0, blocks: [] };
    bands.set(key, band);
    return band;
  });
  for (const block of scene.blocks) {
    if (block.count > 0 || block.end <= first || block.begin > last) continue;
    const band = bandOf(block.facts);
    band.blocks.push(block);
    band.area += block.perBank * (Math.min(block.end, last + 1) - Math.max(block.begin, first));
  }
  const largest = new Set([...bands.values()].sort((a, b) => b.area - a.area).slice(0, MOST_BANDS));
  return [...bands.values()].filter((band) => largest.has(band));
}

/** An area or a line that is level within each column of pixels. */
function outline({ context, box }: Pen, heights: number[]): void {
  context.beginPath();
  heights.forEach((y, column) => {
    if (y === heights[column - 1]) return;
    context.lineTo(box.left + column, heights[column - 1] ?? y);
    context.lineTo(box.left + column, y);
  });
  context.lineTo(box.left + heights.length, heights.at(-1) ?? 0);
}

export interface Effect {
  piece: number;
  label: string;
}

/** `top` is the least height of the axis. */
export function timeline(scene: Scene, stage: Stage, effect?: Effect, top = 0): Drawing {
  const { pool, axis, x } = stage;
  const bands = bandsOf(scene, stage);
  const highest = Math.max(top, scene.used[scene.fullest(axis, x)] ?? 0, 1);
  const capacity = capacityOf(pool) ?? Infinity;
  const after = effect && scene.usedWith(effect.piece);

  const paint = (pen: Pen) => {
    const { context, box } = pen;
    const width = (x[1] - x[0]) / box.width;
    const edges = Array.from({ length: Math.ceil(box.width) + 1 }, (_, column) => x[0] + column * width);
    // Each column shows its fullest moment, so that no peak falls between two.
    const moments = edges.slice(1).map((edge) => scene.fullest(axis, [edge - width, edge]));
    const raster = new Raster(pen);
    const level = new Float64Array(moments.length);
    const raise = (pixel: number, column: number, to: number) => {
      raster.fill(pixel, box.left + column, pen.y(to), box.left + column + 1, pen.y(at(level, column)));
      level[column] = to;
    };
    for (const { colour, stressed, blocks } of bands) {
      const changes = new Float64Array(moments.length + 1);
      for (const { begin, end, perBank } of blocks) {
        const from = countUpTo(moments, begin - 1);
        const to = countUpTo(moments, end - 1);
        changes[from] = at(changes, from) + perBank * pool.banks;
        changes[to] = at(changes, to) - perBank * pool.banks;
      }
      const pixel = ink(colour, !stressed ? FAINT : after ? 0.45 : 1);
      for (let column = 0, held = 0; column < moments.length; column++) {
        held += changes[column] ?? 0;
        if (held > 0) raise(pixel, column, (level[column] ?? 0) + held);
      }
    }
    moments.forEach((moment, column) => {
      raise(ink(NEUTRAL, 0.6), column, scene.used[moment] ?? 0);
    });
    raster.show();
    if (after) {
      const highs = edges.slice(1).map((edge) => {
        const inColumn = after.subarray(Math.max(0, scene.momentAt(axis, edge - width)), scene.momentAt(axis, edge) + 1);
        return inColumn.reduce((a, b) => Math.max(a, b), 0);
      });
      outline(pen, highs.map(pen.y.bind(pen)));
      [context.strokeStyle, context.lineWidth] = [themed("text"), 2 * devicePixelRatio];
      context.stroke();
      pen.rule("y", Math.max(...highs), themed("text"), effect.label);
    }
    pen.rule("y", capacity, themed("muted"), "capacity");
    paintMarks(pen, stage.marks, themed, true);
  };

  const describe: Drawing["describe"] = (pointed, y, near) => {
    const moment = scene.fullest(axis, [pointed - near.x / 2, pointed + near.x / 2]);
    if (moment < 0) return [];
    let below = 0;
    const live = bands.flatMap(({ blocks }) => blocks.filter(({ begin, end }) => begin <= moment && moment < end));
    const buffer = live.find(({ perBank }) => (below += perBank * pool.banks) >= y);
    const rest = !buffer && y <= at(scene.used, moment) && fact("Here", "smaller buffers; click to list them");
    const advised = after && fact("Advised", bytes(at(after, moment)));
    return [...(buffer ? bufferLines(buffer, stage) : [rest]), ...momentLines(stage.job, scene, moment), advised];
  };

  const y = 1.15 * (highest > 0.7 * capacity ? Math.max(highest, capacity) : highest);
  return { ...frameOf(stage), y: [0, y], yTick: bytes, paint, describe };
}
