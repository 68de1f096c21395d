// The server's long jobs: their progress, their outcome, and what became of each file.

import { forget, get, post, redraw } from "./api.js";
import { actionButton, button, dialog, el, fill, notify, problem } from "./dom.js";
import { saveButton } from "./saving.js";
import { capital, count, figure, moment } from "./words.js";

const PAUSE_MS = 400;
const FILES = 200;
const PLAIN = { class: "plain" };
const isBusy = (job) => job.state === "waiting" || job.state === "running";
const tally = (outcomes) => Object.entries(outcomes).map(([status, pages]) => `${figure(pages)} ${status}`);

function outcome({ state, outcomes, regrouped, error }) {
  const moves = regrouped && tally({ joined: regrouped.joined, left: regrouped.left, moved: regrouped.moved });
  const told = moves ? [`${count(regrouped.groups, "group")}; of the pages, ${moves.join(", ")}`] : tally(outcomes);
  return [`${capital(state)}${told.length ? `: ${told.join(", ")}` : ""}.`, error].filter(Boolean).join(" ");
}

async function filesDialog({ id, title }) {
  const { files, total } = await get(`jobs/${id}/files`, { limit: FILES });
  const several = ({ pages }) => Object.values(pages).reduce((sum, each) => sum + each, 0) > 1;
  const row = (file) =>
    el(
      "li",
      {},
      el("span", {}, file.name),
      el("span", { class: "quiet" }, file.reason && capital(file.reason)),
      el(
        "span",
        { class: file.status === "failed" && "different" },
        several(file) ? tally(file.pages).join(", ") : file.status,
      ),
    );
  dialog(
    { title, wide: true },
    el("ul", { class: "rows outcomes" }, files.map(row)),
    el("p", { class: "links after" }, saveButton(`Download all ${figure(total)}`, "lists/job", { job: id }, PLAIN)),
  );
}

/** A row that is drawn again only when the job's state changes, so that its buttons stay under the pointer. */
function jobRow(changed) {
  const [node, status, bar] = [el("li", { class: "job" }), el("span"), el("progress")];
  let shown;
  const update = (job) => {
    const act = (label, what) => actionButton(label, async () => changed(await post(`jobs/${job.id}/${what}`)), PLAIN);
    const stopped = ["receiving", "cancelled", "failed"].includes(job.state);
    const steps = job.total ? `: ${figure(job.done)} of ${figure(job.total)}` : "…";
    fill(status, job.state === "running" ? capital(job.stage) + steps : outcome(job));
    if (job.total) bar.value = job.done / job.total;
    else bar.removeAttribute("value");
    if (shown === `${job.state} ${job.files}`) return node;
    shown = `${job.state} ${job.files}`;
    bar.ariaLabel = job.title;
    return fill(
      node,
      el("div", {}, job.title, el("p", { class: "quiet small" }, moment(job.when))),
      el("div", { class: job.error && "different" }, status, job.state === "running" && bar),
      el(
        "span",
        { class: "links" },
        job.files > 0 && button(count(job.files, "file"), () => filesDialog(job), PLAIN),
        stopped && act("Resume", "resume"),
        (isBusy(job) || job.state === "receiving") && act("Cancel", "cancel"),
      ),
    );
  };
  return update;
}

/** The latest jobs, kept up to date. Call `follow` when one has been started. `ended` hears when they have all ended. */
export function jobList({ signal, limit, only = () => true }, ended) {
  const [node, list, rows] = [el("div"), el("ol", { class: "rows jobs" }), new Map()];
  let [timer, turn, wasBusy] = [0, 0, false];
  async function follow() {
    clearTimeout(timer);
    const mine = ++turn;
    try {
      const { jobs, total } = await get("jobs", { limit }, signal);
      if (mine !== turn) return;
      for (const job of jobs) if (!rows.has(job.id)) rows.set(job.id, jobRow(follow));
      const drawn = jobs.filter(only).map((job) => rows.get(job.id)(job));
      if (drawn.length !== list.children.length || drawn.some((row, at) => row !== list.children[at]))
        fill(list, drawn);
      const more = total > limit && button("Earlier jobs", () => follow((limit *= 4)), PLAIN);
      if (node.firstChild !== list || !jobs.some(isBusy)) fill(node, list, jobs.every(only) && more);
      const busy = jobs.some(isBusy);
      forget();
      if (busy) timer = setTimeout(follow, PAUSE_MS);
      else ended(jobs[0], wasBusy);
      wasBusy = busy;
    } catch (error) {
      if (signal.aborted) return;
      fill(node, problem(error));
      timer = setTimeout(follow, 5 * PAUSE_MS); // the server may be starting again
    }
  }
  follow();
  return { node, follow };
}

/** What is under way. When it ends, the view is drawn again. */
export const groupingProgress = (signal) =>
  jobList({ signal, limit: 20, only: isBusy }, (job) => {
    notify(outcome(job), { error: Boolean(job.error) });
    redraw();
  }).node;
