import { el, keyed, swatch } from "../shared/dom";
import { chosen, link, marked, revealing } from "../shared/route";
import type { Chip, Gpu } from "../shared/schema";
import { bytes, duration } from "../shared/units";
import { KINDS, type Level, type Sensors, type Status } from "./data";
import { amount, deviceColour, meter, reading } from "./widgets";

function usageRow(title: string, usage: Level): HTMLElement {
  const capacity = usage.capacity_bytes !== null && el("span.muted", ` / ${bytes(usage.capacity_bytes)}`);
  const left = usage.exhausted_in_seconds ?? null;
  return el(
    "div.usage",
    el("span.muted", title),
    el("span.number", amount(usage.used_bytes, usage.quality), capacity),
    meter(usage),
    left !== null && el("span.forecast", `runs out in about ${duration(Math.max(1, Math.round(left)))}`),
  );
}

function sensors({ temperature_celsius, power_watts }: Sensors): string {
  return `${reading(temperature_celsius, "°C")} · ${reading(power_watts, "W")}`;
}

function telemetry({ telemetry }: Chip): HTMLElement {
  const { state, current, age_seconds } = telemetry;
  if (current) return el("span.sensors", sensors(telemetry));
  if (age_seconds === null) return el("span.sensors.muted", `telemetry: ${state.replaceAll("_", " ")}`);
  const age = duration(Math.max(1, Math.round(age_seconds)));
  return el("span.sensors.stale", `${sensors(telemetry)} · ${state.replaceAll("_", " ")}, ${age} old`);
}

function chipCard(chip: Chip, place: number, anyChosen: boolean): HTMLElement {
  const current = chosen("chip") === chip.key;
  const kinds = KINDS.filter((kind, i) => i < 2 || chip.memory[kind].used_bytes);
  const unreal = chip.simulated ? "simulated" : chip.mock && "mock";
  const about = [chip.board, chip.gateway && "remote", unreal].filter(Boolean).join(" · ");
  const card = link(
    "device",
    { chip: current ? null : chip.key },
    el("div.ends", el("strong", swatch(deviceColour(place)), `Chip ${chip.index}`), el("span.muted", about)),
    ...kinds.map((kind) => usageRow(kind.toUpperCase(), chip.memory[kind])),
    el("div.ends", telemetry(chip), el("code.muted", chip.name)),
  );
  card.tabIndex = current || (place === 0 && !anyChosen) ? 0 : -1;
  return keyed(chip.key, marked(current ? card : revealing(".processes", card), current));
}

/** The cards are one stop of Tab, however many there are. */
export function walkByArrows(container: HTMLElement): void {
  container.setAttribute("role", "toolbar");
  container.setAttribute("aria-label", "Chips");
  container.addEventListener("keydown", (event) => {
    const cards = [...container.querySelectorAll<HTMLElement>("a.device")];
    const here = cards.findIndex((card) => card === document.activeElement);
    const places: Record<string, number> = { ArrowLeft: here - 1, ArrowUp: here - 1, ArrowRight: here + 1, ArrowDown: here + 1, Home: 0, End: cards.length - 1 };
    const next = event.altKey ? undefined : cards[places[event.key] ?? -1];
    if (next) event.preventDefault();
    next?.focus();
  });
}

function gpuCard(gpu: Gpu, place: number): HTMLElement {
  return el(
    "div.device.gpu",
    el("div.ends", el("strong", swatch(deviceColour(place)), `GPU ${gpu.index}`), el("span.muted", gpu.name)),
    usageRow("Memory", { ...gpu, quality: "exact" }),
    el("div.ends", el("span.sensors", sensors(gpu))),
  );
}

/** A card for each PCIe chip, with the chips that are reached through it below; then the GPUs, in pairs. */
export function deviceCards({ chips, gpus }: Status): HTMLElement[] {
  const card = (chip: Chip) => chipCard(chip, chips.indexOf(chip), chips.some(({ key }) => key === chosen("chip")));
  const gateways = chips.filter((chip) => !chips.some((other) => other !== chip && other.key === chip.gateway_key));
  const gpuCards = gpus.map((gpu, i) => gpuCard(gpu, chips.length + i));
  const groups = [
    ...gateways.map((gateway) => [gateway, ...chips.filter((chip) => chip !== gateway && chip.gateway_key === gateway.key)].map(card)),
    ...[...Array(Math.ceil(gpus.length / 2)).keys()].map((pair) => gpuCards.slice(2 * pair, 2 * pair + 2)),
  ];
  return groups.length ? groups.map((cards) => el("div.board", ...cards)) : [el("p.card", "No chip was found.")];
}
