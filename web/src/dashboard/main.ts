import { el } from "../shared/dom";
import { amend, chosen, followAddress, link, NO_JOB } from "../shared/route";
import { themeSwitch } from "../shared/theme";
import { zonedClock } from "../shared/units";
import { get, keepToken } from "./api";
import type { Status } from "./data";
import { HostPage } from "./host";
import { JobPage } from "./job";
import { Problem } from "./problem";
import { Samples } from "./trends";
import { patch, type View } from "./widgets";

const POLL_MS = 1000;
const POLL_PATIENCE_MS = 10_000;

const heading = el("h1");
const connection = el("span.connection");
const problem = new Problem(reopen);
const content = el("div.content");
/** What this page has seen itself, whichever view was open. */
const seen = new Samples();
let status: Status | undefined;
let view: View | undefined;
let viewedJob: string | null = null;

function closeView(): void {
  view?.close();
  view = undefined;
  problem.forget("view");
}

function openView(job: string | null): View {
  const opened: View = job ? new JobPage(job, report) : new HostPage(seen, report);
  function report(work: Promise<unknown>): Promise<void> {
    // What a closed view had asked for is of no interest.
    const own = work.catch((error: unknown) => {
      if (view === opened) throw error;
    });
    return problem.watch("view", own);
  }
  const followed = content.contains(document.activeElement) || heading.contains(document.activeElement);
  content.replaceChildren(opened.root);
  if (followed) content.focus({ preventScroll: true });
  if (job !== viewedJob) scrollTo(0, 0);
  viewedJob = job;
  return opened;
}

function show(): void {
  const token = chosen("token");
  if (token !== null) {
    keepToken(token);
    amend({ token: null });
    closeView();
  }
  if (!status) return;
  const job = chosen("job");
  if (job !== viewedJob) closeView();
  view ??= openView(job);
  const name = status.run ?? status.host ?? "this host";
  document.title = `ttmem: ${name}`;
  patch(heading, job ? [link("", NO_JOB, name), el("span.muted", " / job")] : [el("span", name)]);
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
  const answer = get<Status>("api/v1/status", POLL_PATIENCE_MS);
  void problem.watch("status", answer);
  try {
    status = await answer;
  } catch {
    setConnection(true, status ? `reconnecting; figures from ${zonedClock(status.time)}` : "not connected");
    return;
  } finally {
    setTimeout(() => void poll(), POLL_MS);
  }
  setConnection(false, status.run === undefined ? "live" : "recorded");
  seen.record(status);
  show();
}

connection.setAttribute("role", "status");
content.tabIndex = -1;
document.body.append(el("main", el("header.title", el("span.brand", "ttmem"), heading, connection, themeSwitch()), problem.root, content));
followAddress(show);
show();
void poll();
