import { type Drawing, type Pen, type Range, side } from "../shared/plot";
import { ink, Raster } from "../shared/raster";
import { address, bytes } from "../shared/units";
import { fact, remembered } from "./facts";
import type { Buffer } from "./scene";
import { bufferLines, FAINT, type Stage } from "./stage";

/** The buffers of one moment along a pool's addresses. */
export function strip(buffers: Buffer[], stage: Stage, x: Range, whole: Range, zoom: Drawing["zoom"]): Drawing {
  const paint = (pen: Pen) => {
    const raster = new Raster(pen);
    const inkOf = remembered((facts) => ink(stage.colours.of(facts.site.key), stage.stressed(facts) ? 1 : FAINT));
    for (const buffer of buffers) {
      const left = pen.x(buffer.address);
      raster.fill(inkOf(buffer.facts), left, pen.y(1), left + side(pen.x(buffer.address + buffer.perBank) - left), pen.y(0));
    }
    raster.show();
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
