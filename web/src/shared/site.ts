import { el } from "./dom";
import type { Frame, Site } from "./schema";

/** "model.py:88 in prefill [scope]". Names are for people: sites are joined by their `key`. */
export function siteName(site: Frame & Pick<Site, "scope" | "qualifier">, file = site.short_file): string {
  const place = (file ?? "(unknown)") + (site.line === null ? "" : `:${site.line}`);
  const additions = [site.function && `in ${site.function}`, site.scope && `[${site.scope}]`];
  return [place, ...additions, site.qualifier && `(${site.qualifier})`].filter(Boolean).join(" ");
}

export function siteLabel(site: Site): HTMLElement {
  const label = el("code", siteName(site));
  label.title = siteName(site, site.file);
  return label;
}

export function sourceLine({ source, source_changed }: Frame): HTMLElement {
  return el("code.source", source_changed ? "(the file has changed)" : (source ?? ""));
}
