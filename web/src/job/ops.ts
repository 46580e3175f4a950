// What each op needs of a core's L1.
import { type Child, el, keyed, note, swatch } from "../shared/dom";
import { longTable } from "../shared/more";
import { Part } from "../shared/place";
import { type Drawing, type Pen, Plot, type Range } from "../shared/plot";
import { type Changes, choose, chosen, link, NO_PLACE, revealing } from "../shared/route";
import { siteLabel, sourceLine } from "../shared/site";
import { type Colours, NEUTRAL, themed } from "../shared/theme";
import { bytes, counted } from "../shared/units";
import type { Job, Op, Run } from "./data";
import { fact, factLines, type Facts, type FactsAt } from "./facts";
import { FAINT } from "./stage";
import { chosenRange, rangeChoice, zoomLinks } from "./zoom";

const OPS = ["first", "last"] as const;
const LAYERS = [
  { key: "program", title: "Program buffers", colour: NEUTRAL },
  { key: "temporaries", title: "Temporaries", colour: "#f5a04c" },
  { key: "tensors", title: "Tensors", colour: "#5b9cf5" },
] as const;

export interface OpsOfMesh {
  run: Run;
  job: Job;
  group: number | undefined;
  factsAt: FactsAt;
  colours: Colours;
  matches: (facts: Facts) => boolean;
}

function innermost(module: string): HTMLElement {
  const parts = module.split("/");
  return Object.assign(el("span", parts.length > 2 && "…/", parts.slice(-2).join("/")), { title: module });
}

export class OpsSection {
  private readonly plot = new Plot("ops", { height: 220, bytes: "y" });
  private readonly controls = new Part();
  private readonly list = new Part();
  readonly root = el(
    "section.card",
    this.controls.root,
    this.plot.root,
    el("div.row.legend", ...LAYERS.map(({ title, colour }) => el("span", swatch(colour), title))),
    this.list.root,
  );

  show({ run, job, group, factsAt, colours, matches }: OpsOfMesh): void {
    const ops = job.ops.rows.filter((op) => op.group === group);
    const byMargin = [...ops].sort((a, b) => (a.margin ?? Number.MAX_VALUE) - (b.margin ?? Number.MAX_VALUE));
    const [tightest] = byMargin;
    this.root.hidden = !tightest;
    if (!tightest) return;
    const launchOf = ({ pool, step }: Op): Changes | false =>
      run.recorded && step !== null && job.pools.some(({ id }) => id === pool) && { ...NO_PLACE, pool: String(pool), at: String(step) };

    const paint = (pen: Pen) => {
      ops.forEach((op, i) => {
        let below = 0;
        pen.context.globalAlpha = matches(factsAt(op.facts)) ? 1 : FAINT;
        for (const { key, colour } of LAYERS) if (op[key] > 0) pen.fill(colour, [i + 0.5, i + 1.5], [below, (below += op[key])]);
      });
      pen.context.globalAlpha = 1;
      pen.rule("y", tightest.capacity, themed("muted"), "capacity");
      if (tightest.margin !== null) pen.rule("x", ops.indexOf(tightest) + 1, themed("danger"), `least margin: ${bytes(tightest.margin)}`);
    };
    const describe = (x: number): Child[] => {
      const op = ops[Math.round(x) - 1];
      if (!op) return [];
      const sizes = LAYERS.map(({ key, title }) => fact(title, bytes(op[key])));
      return [...factLines(factsAt(op.facts), colours), fact("Launches", String(op.launches)), ...sizes, fact("Margin", bytes(op.margin))];
    };
    const pick = (x: number) => {
      const op = ops[Math.round(x) - 1];
      const changes = op && launchOf(op);
      if (changes) choose(changes, ".moment .heading");
    };
    const zoom: Drawing["zoom"] = (x) => {
      choose(rangeChoice(OPS, x));
    };
    const whole: Range = [0.5, ops.length + 0.5];
    const x = chosenRange(OPS, whole) ?? whole;
    this.controls.draw([...x, ...whole, tightest], () => [
      el(
        "div.controls",
        el("div.row", el("h2", "L1 by op"), el("span.muted", "The most on one core at any launch, in order of first launch.")),
        zoomLinks(OPS, x, whole, ["Earlier", "Later"], 1, ops.indexOf(tightest) + 1),
      ),
    ]);
    const xTick = (value: number) => (Number.isInteger(value) ? String(value) : "");
    this.plot.show({ x, y: [0, 1.12 * tightest.capacity], xTick, yTick: bytes, paint, describe, pick, zoom });

    const row = (op: Op) => {
      const [facts, changes] = [factsAt(op.facts), launchOf(op)];
      const name = facts.op || "(unknown)";
      const title = changes ? keyed(`op ${job.ops.rows.indexOf(op)}`, revealing(".moment .heading", link("", changes, name))) : name;
      const sizes = LAYERS.map(({ key }) => bytes(op[key]));
      return [el("span", title, " ", siteLabel(facts.site), sourceLine(facts.site)), innermost(facts.module), String(op.launches), ...sizes, bytes(op.margin)];
    };
    const headings = ["Op", "Module", ">Launches", ">Program", ">Temporaries", ">Tensors", ">Margin"];
    this.list.draw([job, group, chosen("find")], (redraw) => [
      longTable("ops", headings, byMargin.filter((op) => matches(factsAt(op.facts))), row, redraw),
      job.ops.count > job.ops.rows.length && note(`the page has the tightest of ${counted(job.ops.count, "op")}; 'ttmem ops' has all`),
    ]);
  }

  destroy(): void {
    this.plot.destroy();
  }
}
