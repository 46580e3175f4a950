// One pool: its timeline and its addresses, and what was live at the chosen moment.
import { type Child, el, keyed, note } from "../shared/dom";
import { Part } from "../shared/place";
import { type Drawing, Plot, type Range } from "../shared/plot";
import { choose, chosen, link, marked } from "../shared/route";
import type { Colours } from "../shared/theme";
import { address, bytes, counted } from "../shared/units";
import { addressMap } from "./address_map";
import type { Axis } from "./data";
import { type Facts, remembered } from "./facts";
import { type Grouping, GROUPINGS, heldFlame, heldTable, linkOpener, pathOf, total } from "./held";
import { highs } from "./highs";
import type { Moment, OpenPool } from "./pool";
import type { Scene } from "./scene";
import { lifeOf, momentName, type Stage } from "./stage";
import { strip } from "./strip";
import { type Effect, timeline } from "./timeline";
import { chosenRange, rangeChoice, zoomLinks } from "./zoom";

const X = ["from", "to"] as const;
const ADDRESSES = ["low", "high"] as const;
const NARROWEST = { time: 1e-5, ops: 1e-3, addresses: 256 };

export interface PoolScreen {
  open: OpenPool;
  colours: Colours;
  matches: (facts: Facts) => boolean;
  effect?: Effect;
  /** Whether a closer look can be fetched. */
  served: boolean;
}

function chosenGrouping(): Grouping {
  return (Object.keys(GROUPINGS) as Grouping[]).find((name) => name === chosen("by")) ?? "line";
}

export class PoolView {
  private readonly timeline = new Plot("timeline", { height: 280, bytes: "y" });
  private readonly map = new Plot("address-map", { height: 280, bytes: "y", zoomsY: true });
  private readonly strip = new Plot("live-map", { height: 76, bytes: "x" });
  private readonly controls = new Part();
  private readonly mapHint = new Part();
  private readonly heading = new Part();
  private readonly stripControls = new Part();
  private readonly holders = new Part();
  private readonly widened: string[] = [];
  private readonly overTime = el("section.card", this.controls.root, this.timeline.root, this.mapHint.root, this.map.root);
  readonly root = el(
    "div.stack",
    this.overTime,
    el("section.card.moment", this.heading.root, this.strip.root, this.stripControls.root, this.holders.root),
  );

  show(screen: PoolScreen): void {
    const { open, colours, matches } = screen;
    const { job, pool, factsAt, scenes, recorded } = open;
    const wanted = chosen("at") ?? (job.state === "running" && !recorded ? "end" : "peak");
    const moment = open.moment(wanted);
    const axis: Axis = recorded && (chosen("axis") ?? (job.has_ops ? "ops" : "time")) === "ops" ? "ops" : "time";
    const x = chosenRange(X, lifeOf(pool, axis)) ?? lifeOf(pool, axis);
    const scene = scenes?.best(axis, x);
    const [site, by] = [chosen("site"), chosenGrouping()];
    const stressed = remembered((facts) => matches(facts) && (site === null || pathOf(facts, by).startsWith(`${site.replace(/\/$/, "")}/`)));
    const here = recorded && moment.found ? moment.found.scene.x(axis, moment.found.index) : undefined;
    const marks = [...open.marks(axis), ...(here === undefined || wanted === "peak" ? [] : [{ x: here, label: "chosen", colour: "text", row: 2 }])];
    const pick = (pointed: number, near: number) => {
      const index = scene?.fullest(axis, [pointed - near / 2, pointed + near / 2]) ?? 0;
      if (recorded && scene) choose({ at: String(scene.x("step", Math.max(0, index))) }, ".moment .heading");
    };
    const zoom: Drawing["zoom"] = (range, box) => {
      choose({ ...rangeChoice(X, range), ...((box ?? !range) && rangeChoice(ADDRESSES, box)) });
    };
    const stage: Stage = { job, pool, factsAt, axis, x, colours, stressed, marks, pick, zoom };

    this.overTime.hidden = !job.tracked;
    this.showOverTime(screen, stage, scene, here);
    this.showMoment(screen, stage, moment, wanted);
  }

  destroy(): void {
    for (const plot of [this.timeline, this.map, this.strip]) plot.destroy();
  }

  private showOverTime({ open, effect, served }: PoolScreen, stage: Stage, scene: Scene | undefined, here: number | undefined): void {
    const { job, pool, axis, x } = stage;
    this.timeline.show(open.recorded && scene ? timeline(scene, stage, effect) : highs(stage));
    this.map.root.hidden = this.mapHint.root.hidden = !scene || !pool.range;
    if (scene && pool.range) this.map.show(addressMap(scene, stage, pool.range, chosenRange(ADDRESSES, pool.range)));

    const axisLink = (name: Axis, title: string) => marked(link("pill", { axis: name, ...rangeChoice(X, undefined) }, title), axis === name);
    this.controls.draw([open, location.hash, here], () => [
      el(
        "div.controls",
        el("div.row", el("h2", "Timeline"), el("span.muted", `Bytes on each chip. Drag to zoom${open.recorded ? ", and click to choose a moment" : ""}.`)),
        open.recorded && el("span.group", axisLink("ops", job.has_ops ? "Ops" : "Events"), axisLink("time", "Time")),
        zoomLinks(X, x, lifeOf(pool, axis), ["Earlier", "Later"], NARROWEST[axis], here),
      ),
    ]);
    const keys = [
      open.recorded ? "The same in every bank. Drag a box to zoom." : "Only the buffers that are still live.",
      pool.kind === "l1" && open.recorded && job.has_ops && "Program buffers are grey.",
      pool.overlays.rows.some(({ trace }) => trace !== null) && "Traces write to what is hatched.",
      pool.overlays.rows.some(({ trace }) => trace === null) && "Hazards have a red frame.",
      scene?.whole === false && (served ? "Brief buffers are merged at this zoom." : "Brief buffers are merged, except near the peak; 'ttmem web RUN' has all."),
    ];
    const hint = keys.filter(Boolean).join(" ");
    this.mapHint.draw([hint], () => [el("div.row", el("h2", "Addresses"), el("span.muted.map-hint", hint))]);
  }

  private showMoment({ open, colours, matches }: PoolScreen, stage: Stage, { title, held, found }: Moment, wanted: string): void {
    const { job, pool, recorded } = open;
    const by = chosenGrouping();
    const neighbour = (name: string, offset: number): Child => {
      if (!recorded || !found) return false;
      const step = found.scene.x("step", found.index);
      const around = open.scenes?.best("step", [step - 500, step + 500]) ?? found.scene;
      const index = around.momentAt("step", step + Math.min(0, offset)) + Math.max(0, offset);
      return link("pill", { at: String(around.x("step", Math.max(0, index))) }, name);
    };
    const when = recorded && found && !/^\d/.test(wanted) ? `, ${momentName(job, found.scene, found.index).replace(/^(op|event)/, "at $1")}` : "";
    this.heading.draw([{}], () => [
      el(
        "div.controls.heading",
        el("div.row", el("h2", title), el("span.muted", `${bytes(held.used)} in ${counted(total(held.shares, "count"), "buffer")}${when}`)),
        job.tracked &&
          el(
            "span.group",
            marked(link("pill", { at: "peak" }, "Peak"), wanted === "peak"),
            marked(link("pill", { at: "end" }, job.state === "running" ? "Now" : "End"), wanted === "end"),
            neighbour("Previous", -1),
            neighbour("Next", 1),
          ),
        el("span.group", ...Object.entries(GROUPINGS).map(([name, each]) => marked(link("pill", { by: name, site: null }, each.title), name === by))),
      ),
    ]);
    this.showStrip(stage, held.buffers.length > 0 ? pool.range : null, held.buffers);

    const shown = { used: held.used, shares: held.shares.filter(({ facts }) => matches(facts)), buffers: held.buffers.filter(({ facts }) => matches(facts)) };
    const missing = held.used - total(held.shares);
    this.holders.draw([open, wanted, found?.scene, by, chosen("site"), chosen("find")], (redraw) => [
      shown.shares.length > 0
        ? heldTable(shown, { name: `pool ${pool.id}`, job, banks: pool.banks, by, colours, open: chosen("site"), opener: linkOpener, redraw })
        : el("p.muted", held.shares.length > 0 ? "Nothing here matches the search." : "Nothing is live."),
      missing > 0 && note(`${bytes(missing)} is in smaller buffers that the page has no room for; 'ttmem buffers' has all`),
      shown.shares.length > 0 && job.tracked && keyed("flame", el("details", el("summary", "As a flame graph"), heldFlame(pool.kind.toUpperCase(), shown, colours, this.widened))),
    ]);
  }

  private showStrip(stage: Stage, whole: Range | null, buffers: Moment["held"]["buffers"]): void {
    this.strip.root.hidden = this.stripControls.root.hidden = !whole;
    if (!whole) return;
    const x = chosenRange(ADDRESSES, whole) ?? whole;
    const zoom = (range?: Range) => {
      choose(rangeChoice(ADDRESSES, range));
    };
    this.strip.show(strip(buffers, stage, x, whole, zoom));
    const used = buffers.reduce<Range>(([low, high], each) => [Math.min(low, each.address), Math.max(high, each.address + each.perBank)], [Infinity, 0]);
    this.stripControls.draw([...x, ...used, ...whole], () => {
      const links = zoomLinks(ADDRESSES, x, whole, ["Lower", "Higher"], NARROWEST.addresses);
      links.append(keyed("in use", link("pill", rangeChoice(ADDRESSES, used), "In use")));
      return [el("div.row", links, el("code.shown.muted", `${address(x[0])} to ${address(x[1])}`))];
    });
  }
}
