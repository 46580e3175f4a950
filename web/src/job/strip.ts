import type { Drawing, Pen, Range } from "../shared/plot";
import { address, bytes } from "../shared/units";
import { fact } from "./facts";
import type { Buffer } from "./scene";
import { bufferLines, FAINT, type Stage } from "./stage";

/** The buffers of one moment along a pool's addresses. */
export function strip(buffers: Buffer[], stage: Stage, x: Range, whole: Range, zoom: Drawing["zoom"]): Drawing {
  const paint = (pen: Pen) => {
    for (const buffer of buffers) {
      pen.context.globalAlpha = stage.stressed(buffer.facts) ? 1 : FAINT;
      pen.fill(stage.colours.of(buffer.facts.site.key), [buffer.address, buffer.address + buffer.perBank], [0, 1]);
    }
  };
  const describe: Drawing["describe"] = (place, _, near) => {
    const hit = (slack: number) => buffers.find((each) => each.address - slack <= place && place < each.address + each.perBank + slack);
    const buffer = hit(0) ?? hit(near.x);
    if (buffer) return bufferLines(buffer, stage);
    const begin = buffers.reduce((end, each) => (each.address < place ? Math.max(end, each.address + each.perBank) : end), whole[0]);
    const end = buffers.reduce((next, each) => (each.address > place ? Math.min(next, each.address) : next), whole[1]);
    return [fact("Hole", `${bytes(end - begin)} per bank at ${address(begin)}`)];
  };
  return { x, y: [0, 1], xTick: address, paint, describe, zoom };
}
