import { button } from "./dom";

// Mid-tones, which read on the light and on the dark background, and under dark text.
const PALETTE = ["#5b9cf5", "#f5a04c", "#45c4a0", "#c58af9", "#f27d9b", "#c9c14a", "#4cc3e0", "#bd9578"];
export const NEUTRAL = "#9aa3b2";

/** Hands out the palette in the order of asking, so ask for the most important first. Paler hues follow. */
export class Colours {
  private readonly given = new Map<string, string>();

  of(key: string): string {
    const place = this.given.size;
    const colour = this.given.get(key) ?? PALETTE[place] ?? `hsl(${(place * 137.5) % 360} 38% ${62 + (place % 3) * 5}%)`;
    this.given.set(key, colour);
    return colour;
  }

  share(key: string, withKey: string): void {
    this.given.set(key, this.of(withKey));
  }
}

/** The value of a variable of theme.css, for canvases, which cannot refer to one. */
export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** A viewer that sandboxes the page, as those of CI artifacts do, refuses storage. */
function storage(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

/** Applies the theme that was last chosen, or else the system's, and returns the button that changes it. */
export function themeSwitch(): HTMLElement {
  const { dataset } = document.documentElement;
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => (dataset.theme = storage()?.getItem("ttmem-theme") ?? (dark.matches ? "dark" : "light"));
  const toggle = () => {
    dataset.theme = dataset.theme === "dark" ? "light" : "dark";
    storage()?.setItem("ttmem-theme", dataset.theme);
  };
  dark.addEventListener("change", apply);
  apply();
  return button("pill", toggle, "Light / dark");
}
