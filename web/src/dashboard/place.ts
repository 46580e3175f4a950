/** Notes the focus, the scrolling and what is unfolded in `root`, and returns a function that restores them. */
export function rememberPlace(root: HTMLElement): () => void {
  const controls = () => [...root.querySelectorAll<HTMLElement>("a, button, summary")];
  const folds = () => [...root.querySelectorAll("details")];
  // By name, since rows come and go; the count tells namesakes apart.
  const keys = (elements: HTMLElement[]) => {
    const counts = new Map<string, number>();
    return elements.map((element) => {
      const name = element.dataset.key ?? element.querySelector("code")?.textContent ?? element.textContent ?? "";
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return `${counts.get(name) ?? 0} ${name}`;
    });
  };
  const focused = keys(controls())[controls().findIndex((each) => each === document.activeElement)];
  const before = folds();
  const open = new Map(keys(before).map((key, i) => [key, before[i]?.open]));
  const [scrolled, listScrolled] = [scrollY, root.querySelector(".buffers")?.scrollTop ?? 0];
  return () => {
    const now = folds();
    keys(now).forEach((key, i) => now[i]?.toggleAttribute("open", open.get(key) ?? now[i].open));
    if (focused) controls()[keys(controls()).indexOf(focused)]?.focus({ preventScroll: true });
    root.querySelector(".buffers")?.scrollTo(0, listScrolled);
    scrollTo(0, scrolled);
  };
}
