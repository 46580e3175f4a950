// What a pool held over time, without events: the highs of its intervals, and those of its largest lines.
import type { Drawing, Pen } from "../shared/plot";
import { themed } from "../shared/theme";
import { bytes, duration } from "../shared/units";
import { colouredLine, fact } from "./facts";
import { capacityOf, FAINT, frameOf, paintMarks, type Stage } from "./stage";

export function highs(stage: Stage, top = 0): Drawing {
  const { pool, colours, factsAt } = stage;
  const { start, step, high, sites } = pool.timeline;
  const lines = sites.map((line) => ({ ...line, facts: factsAt(line.facts) }));

  const paint = (pen: Pen) => {
    const { context } = pen;
    const trace = (colour: string, values: number[]) => {
      context.beginPath();
      context.moveTo(pen.x(start), pen.y(0));
      values.forEach((value, i) => {
        for (const edge of [i, i + 1]) context.lineTo(pen.x(start + edge * step), pen.y(value));
      });
      [context.strokeStyle, context.fillStyle, context.lineWidth] = [colour, colour, 1.5 * devicePixelRatio];
      context.stroke();
    };
    trace(themed("accent"), high);
    context.lineTo(pen.x(start + high.length * step), pen.y(0));
    context.globalAlpha = FAINT;
    context.fill();
    for (const { facts, high } of lines) {
      context.globalAlpha = stage.stressed(facts) ? 1 : FAINT;
      trace(colours.of(facts.site.key), high);
    }
    context.globalAlpha = 1;
    pen.rule("y", capacityOf(pool) ?? Infinity, themed("muted"), "capacity");
    paintMarks(pen, stage.marks, themed, true);
  };

  const describe = (seconds: number) => {
    const index = Math.max(0, Math.min(high.length - 1, Math.floor((seconds - start) / step)));
    const each = lines.map((line) => fact(bytes(line.high[index] ?? null), colouredLine(line.facts.site, colours)));
    return [fact(bytes(high[index] ?? null), `in all, at most, around ${duration(seconds)}`), ...each];
  };

  return { ...frameOf(stage), y: [0, 1.15 * Math.max(top, pool.peak, 1)], yTick: bytes, paint, describe };
}
