// Mid-tones, which read on the light and on the dark background, and under dark text.
const PALETTE = ["#5b9cf5", "#f5a04c", "#45c4a0", "#c58af9", "#f27d9b", "#c9c14a", "#4cc3e0", "#bd9578"];
export const NEUTRAL = "#9aa3b2";

/** Hands out the palette in the order of asking, so ask for the most important first. */
export class Colours {
  private readonly given = new Map<string, string>();

  of(key: string): string {
    const colour = this.given.get(key) ?? PALETTE[this.given.size] ?? NEUTRAL;
    this.given.set(key, colour);
    return colour;
  }
}

/** The value of a variable of theme.css, for canvases, which cannot refer to one. */
export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

export function toggleTheme(): void {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
}

/** Applies the system's theme now, and whenever it changes. */
export function followSystemTheme(onChange: () => void): void {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    document.documentElement.dataset.theme = dark.matches ? "dark" : "light";
    onChange();
  };
  dark.addEventListener("change", apply);
  apply();
}
