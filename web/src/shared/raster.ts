import type { Pen } from "./plot";

const sample = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const inks = new Map<string, number>();

/** A colour of CSS as one pixel. */
export function ink(colour: string, alpha = 1): number {
  if (sample && !inks.has(colour)) {
    sample.fillStyle = colour;
    sample.fillRect(0, 0, 1, 1);
    inks.set(colour, new Uint32Array(sample.getImageData(0, 0, 1, 1).data.buffer)[0] ?? 0);
  }
  return (((inks.get(colour) ?? 0) & 0xffffff) | (Math.round(255 * alpha) << 24)) >>> 0;
}

/** Sets a plot's pixels one by one. For tens of thousands of slivers, that is many times quicker than the canvas is. */
export class Raster {
  private readonly image: ImageData;
  private readonly pixels: Uint32Array;

  constructor(private readonly pen: Pen) {
    this.image = new ImageData(Math.max(1, Math.ceil(pen.box.width)), Math.max(1, Math.ceil(pen.box.height)));
    this.pixels = new Uint32Array(this.image.data.buffer);
  }

  /** In the canvas's pixels. */
  fill(pixel: number, left: number, top: number, right: number, bottom: number): void {
    const { width, height } = this.image;
    const { box } = this.pen;
    const from = Math.max(0, Math.round(left - box.left));
    const to = Math.min(width, Math.round(right - box.left));
    const last = Math.min(height, Math.round(bottom - box.top));
    for (let row = Math.max(0, Math.round(top - box.top)); row < last; row++) {
      for (let column = from; column < to; column++) this.pixels[row * width + column] = pixel;
    }
  }

  show(): void {
    const canvas = new OffscreenCanvas(this.image.width, this.image.height);
    canvas.getContext("2d")?.putImageData(this.image, 0, 0);
    this.pen.context.drawImage(canvas, this.pen.box.left, this.pen.box.top);
  }
}
