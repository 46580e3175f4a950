import type { Job, Run } from "../job/data";
import { rankComparison } from "../job/ranks";
import { JobView } from "../job/view";
import { type Child, el, figure, note } from "../shared/dom";
import { incidents } from "../shared/incidents";
import { Part } from "../shared/place";
import { chosen, followAddress, link, marked, NO_JOB } from "../shared/route";
import { themeSwitch } from "../shared/theme";
import { duration, zonedClock } from "../shared/units";
import { type Changes, diffView, hasTimeline } from "./diff";

const { run: after, before, diff } = JSON.parse(document.getElementById("data")?.textContent ?? "") as { run: Run; before?: Run; diff?: Changes };
const title = el("h1");
const summary = new Part();
const content = el("div.stack");
const comparison = before && diff && diffView({ before, after }, diff);
let view: { job: Job; of: JobView } | undefined;

function figures(run: Run, job: Job | undefined): HTMLElement {
  return el(
    "div.row",
    figure("Started", job ? zonedClock(job.started) : "N/A"),
    figure("Tracked for", job ? duration(job.end.time) : "N/A"),
    figure("State", job?.state ?? "N/A"),
    figure(run.jobs.length > 1 ? "Command's exit status" : "Exit status", String(run.exit_status ?? "N/A")),
    figure("Failures", String(job?.failure_count ?? "N/A")),
  );
}

function runTabs(side: string | null): Child {
  const tab = (name: string | null, text: string) => marked(link("pill", { ...NO_JOB, run: name }, text), name === side);
  return before && el("nav.group", tab(null, "Side by side"), hasTimeline(before) && tab("before", "Before"), hasTimeline(after) && tab("after", "After"));
}

function jobTabs({ jobs }: Run, shown: Job | undefined): Child {
  const tab = (job: Job) => marked(link("pill", { ...NO_JOB, job: job.id }, el("code", job.title), " ", ...incidents(job.failure_count, job.hazards.count)), job === shown);
  return jobs.length > 1 && el("nav.group", ...jobs.map(tab));
}

function show(): void {
  const side = comparison ? chosen("run") : "after";
  const run = side === "before" && before ? before : after;
  const troubled = run.jobs.find(({ failures }) => failures.some(({ why }) => !why.survived)) ?? run.jobs.find(({ failures, hazards }) => failures.length + hazards.count > 0);
  const job = side === null ? undefined : (run.jobs.find(({ id }) => id === chosen("job")) ?? troubled ?? run.jobs[0]);
  title.textContent = side === null && before && before.command !== run.command ? `${before.command} → ${run.command}` : run.command;
  document.title = `ttmem: ${title.textContent}`;
  const notes = side === null && before ? [...new Set([...before.notes, ...after.notes])] : run.notes;
  summary.draw([side, job], () => [runTabs(side), side !== null && figures(run, job), ...notes.map(note), side !== null && rankComparison(run), side !== null && jobTabs(run, job)]);

  if (!view || view.job !== job) {
    view?.of.destroy();
    view = job && { job, of: new JobView() };
    content.replaceChildren(view?.of.root ?? (side === null && comparison ? comparison : el("p.card", "No device memory was allocated.")));
  }
  view?.of.show(run, view.job);
}

document.body.append(el("main", el("header.card", el("div.title", el("span.brand", "ttmem"), title, themeSwitch()), summary.root), content));
followAddress(show);
show();
