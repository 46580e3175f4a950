import { button, el } from "../shared/dom";
import { followSystemTheme, toggleTheme } from "../shared/theme";
import { get, keepToken, Refusal } from "./api";
import type { Status } from "./data";
import { HostView } from "./host";
import { JobView } from "./job";
import { chosen, hashWith, link } from "./route";
import { clock, patch, type View } from "./widgets";

const POLL_MS = 1000;
const POLL_PATIENCE_MS = 10_000;

const heading = el("h1");
const connection = el("span.connection");
const problem = el("div.problem");
const content = el("div.content");
let status: Status | undefined;
let view: View | undefined;
let viewedJob: string | null = null;

function tokenForm(): HTMLElement {
  const input = Object.assign(document.createElement("input"), { type: "password", pattern: "\\s*[!-~]*\\s*" });
  const form = el("form.row", el("label", "Token ", input), el("button.pill", "Open"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    reopen();
  });
  return form;
}

function complain(error: unknown): void {
  const message = error instanceof Refusal ? error.message : "the server does not answer";
  // The same again must not clear a token that is being typed.
  if (problem.querySelector("p")?.textContent === message) return;
  const needsToken = error instanceof Refusal && error.status === 401;
  problem.replaceChildren(el("div.card", el("p.sentence", message), needsToken && tokenForm()));
}

function closeView(): void {
  view?.close();
  view = undefined;
  problem.replaceChildren();
}

function show(): void {
  const token = chosen("token");
  if (token !== null) {
    keepToken(token);
    history.replaceState(null, "", hashWith({ token: null }));
    closeView();
  }
  if (!status) return;
  const job = chosen("job");
  if (!view || job !== viewedJob) {
    closeView();
    viewedJob = job;
    view = job ? new JobView(job, complain) : new HostView(complain);
    content.replaceChildren(view.root);
  }
  const name = status.run ?? status.host ?? "this host";
  document.title = `ttmem: ${name}`;
  patch(heading, job ? [link("", { job: null, pool: null, site: null }, name), el("span.muted", " / job")] : [el("span", name)]);
  view.update(status);
}

function reopen(): void {
  closeView();
  show();
}

function setConnection(lost: boolean, text: string): void {
  document.body.classList.toggle("lost", lost);
  if (connection.textContent !== text) connection.textContent = text;
}

async function poll(): Promise<void> {
  const wasLost = document.body.classList.contains("lost");
  try {
    status = await get<Status>("api/v1/status", POLL_PATIENCE_MS);
  } catch (error) {
    setConnection(true, status ? `reconnecting; figures from ${clock(status.time)}` : "not connected");
    complain(error);
    return;
  } finally {
    setTimeout(() => void poll(), POLL_MS);
  }
  setConnection(false, status.run === undefined ? "live" : "recorded");
  if (wasLost) closeView(); // A new view reads what was missed.
  show();
}

function switchTheme(): void {
  toggleTheme();
  reopen();
}

connection.setAttribute("role", "status");
problem.setAttribute("role", "alert");
const header = el("header.title", el("span.brand", "ttmem"), heading, connection, button("pill", switchTheme, "Light / dark"));
document.body.append(el("main", header, problem, content));
addEventListener("hashchange", show);
followSystemTheme(reopen);
void poll();
