const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function bytes(count: number | null): string {
  if (count === null) return "N/A";
  if (count < 0) return `-${bytes(-count)}`;
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  return `${Number((count / 1024 ** power).toFixed(2))} ${UNITS[power] ?? ""}`;
}

export function duration(seconds: number): string {
  if (seconds < 1) return `${Number((seconds * 1000).toPrecision(3))} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(2))} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 120) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function address(value: number): string {
  return `0x${Math.floor(value).toString(16)}`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function signedBytes(count: number): string {
  return (count > 0 ? "+" : "") + bytes(count);
}

/** In the browser's zone, as are all times of day. */
export function clock(unixSeconds: number): string {
  return new Date(unixSeconds * 1000).toLocaleString("sv");
}

export function zone(unixSeconds: number): string {
  const parts = new Intl.DateTimeFormat("en", { timeZoneName: "short" }).formatToParts(unixSeconds * 1000);
  return parts.find(({ type }) => type === "timeZoneName")?.value ?? "";
}

export function zonedClock(unixSeconds: number): string {
  return `${clock(unixSeconds)} ${zone(unixSeconds)}`;
}
