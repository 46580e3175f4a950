import { el } from "../shared/dom";
import { hasToken, keepToken, Refusal } from "./api";

const WHERE = "It is in the link that 'ttmem web' printed, or in the file that the daemon's --token-file or token_file names.";

/** What stands between the page and its figures: errors, and the want of a token. */
export class Problem {
  readonly root = el("div.problem");
  private readonly errors = new Map<string, unknown>();

  constructor(private readonly onToken: () => void) {
    this.root.setAttribute("role", "alert");
  }

  /** Shows how some work ends. Its error stays until work of the same name succeeds. */
  async watch(name: string, work: Promise<unknown>): Promise<void> {
    try {
      await work;
      this.errors.delete(name);
    } catch (error) {
      this.errors.set(name, error);
    }
    this.draw();
  }

  forget(name: string): void {
    this.errors.delete(name);
    this.draw();
  }

  private draw(): void {
    const [error] = this.errors.values();
    const wantsToken = error instanceof Refusal ? error.status === 401 : !error && !hasToken();
    const message = !wantsToken ? (error instanceof Refusal ? error.message : error ? "the server does not answer" : "")
      : hasToken() ? `That token is wrong. ${WHERE}`
      : error ? `This needs the token. ${WHERE}`
      : `Failures, commands and jobs are hidden until you give the token. ${WHERE}`;
    // The same again must not clear a token that is being typed.
    if ((this.root.querySelector("p")?.textContent ?? "") === message) return;
    const card = el(error ? "div.card.error" : "div.card", el("p.sentence", message), wantsToken && this.tokenForm());
    const typing = this.root.contains(document.activeElement);
    this.root.replaceChildren(...(message ? [card] : []));
    if (typing) (this.root.querySelector("input") ?? document.querySelector<HTMLElement>("main a, main button"))?.focus();
  }

  private tokenForm(): HTMLElement {
    const input = Object.assign(document.createElement("input"), { type: "password" });
    const form = el("form.row", el("label", "Token ", input), el("button.pill", "Open"));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      keepToken(input.value.trim());
      this.onToken();
    });
    return form;
  }
}
