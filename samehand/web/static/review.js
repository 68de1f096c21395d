// Review: one writer's pages in turn, the new and the most doubtful first, each accepted or rejected by one key.

import { address, get, post, redraw, writerPath } from "./api.js";
import { actionButton, el, fill, guarded, notify, waiting } from "./dom.js";
import { credit, heading, strip } from "./listing.js";
import { viewer } from "./viewer.js";
import { capital, count, figure, groupName, pageFacts, pageName, ratio, verdictMark } from "./words.js";

const QUEUE = 500;
const STATES = { new: "Joined since the last check", "with its group": "Named or merged with its group" };

export async function reviewView({ parameters: { group }, show, signal }) {
  show(waiting("Weighing each page against the others…"));
  const [writer, review] = await Promise.all([
    get(writerPath(group), {}, signal),
    get(`${writerPath(group)}/review`, { limit: QUEUE }, signal),
  ]);
  const queue = review.pages.filter((page) => page.checked !== "accepted");
  const [stage, progress] = [el("div", { class: "review" }), el("span", { role: "status" })];
  const back = address("writers", { group });
  const steps = []; // what was done with each page so far
  // The next page shows at once, and the decisions follow each other to the server.
  let sending = Promise.resolve();

  const done = (outcome) => steps.filter((step) => step.outcome === outcome).length;
  const gone = () => done("rejected") + done("set aside");

  function answer(outcome, path) {
    const step = { outcome, page: queue[steps.length] };
    if (!step.page || writer.pages - gone() < 2) return;
    steps.push(step);
    const send = async () => (step.decision = path && (await post(path, { page: step.page.id })).decision);
    sending = sending.then(send).catch((error) => {
      step.outcome = "not saved";
      notify(`${pageName(step.page)} was not ${outcome}. ${error.message}`, { error: true });
      draw();
    });
    draw();
  }

  const undo = guarded(() => {
    const undone = sending.then(async () => {
      if (steps.at(-1)?.decision) notify((await post("writers/undo", { decision: steps.at(-1).decision })).undone);
      steps.pop();
      draw();
    });
    sending = undone.catch(() => {});
    return undone;
  });

  const keys = {
    a: ["Accept", () => answer("accepted", `${writerPath(group)}/assign`), "accept"],
    r: ["Reject", () => answer("rejected", "writers/take-out"), "reject"],
    n: ["Not handwriting", () => answer("set aside", "writers/not-handwriting")],
    s: ["Skip", () => answer("skipped")],
    u: ["Undo", undo],
  };
  const control = ([key, [label, act, kind]]) =>
    actionButton([label, el("kbd", { "aria-hidden": "true" }, key.toUpperCase())], act, {
      class: kind,
      "aria-keyshortcuts": key,
    });
  const onKey = (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input")) return;
    keys[event.key.toLowerCase()]?.[1]();
  };

  function draw() {
    const page = writer.pages - gone() > 1 && queue[steps.length];
    const outcomes = ["accepted", "rejected", "set aside", "skipped", "not saved"].filter(done);
    const place = page && `Page ${figure(steps.length + 1)} of ${figure(queue.length)}`;
    fill(progress, [place, ...outcomes.map((outcome) => `${done(outcome)} ${outcome}`)].filter(Boolean).join(" · "));
    if (!page) return fill(stage, ending());
    const out = new Set(steps.filter((step) => step.outcome !== "accepted").map((step) => step.page.id));
    const typical = review.typical.filter((id) => id !== page.id && !out.has(id)).slice(0, 3);
    fill(stage, underReview(page, typical));
    for (const next of queue.slice(steps.length + 1, steps.length + 2)) warm(next);
  }

  function ending() {
    const stands = writer.pages - gone() > 1;
    const title = !stands ? "No group is left" : queue.length ? "The review is at its end" : "Every page is accepted";
    const more = review.next_offset && `These were the first ${count(QUEUE, "page")}. Review again for the next.`;
    const onward = el("a", { class: "button", href: stands ? back : address("writers") }, "Back to the writer");
    return el("div", { class: "empty" }, el("h2", {}, title), el("p", {}, more), onward);
  }

  const unsent = () => steps.some((step) => step.outcome !== "not saved" && !("decision" in step));
  addEventListener("keydown", onKey, { signal });
  addEventListener("beforeunload", (event) => unsent() && event.preventDefault(), { signal });
  signal.addEventListener("abort", () => unsent() && sending.then(redraw));
  draw();
  const title = ["Review of ", el("a", { href: back }, groupName(writer))];
  show(heading(title, progress, el("div", { class: "buttons keys" }, Object.entries(keys).map(control))), stage);
}

/** So that its pictures are there when it comes up. */
function warm(page) {
  strip(page.id).loading = "eager";
  get(`pages/${page.id}`).catch(() => {});
}

function underReview(page, typical) {
  const labelled = (id, label, kind) => el("figure", { class: kind }, strip(id), label && el("figcaption", {}, label));
  const reason = page.verdict
    ? [ratio(page), page.reason].filter(Boolean).map(capital)
    : ["It is among the more typical"];
  return [
    el(
      "section",
      { class: "against" },
      el("h2", {}, pageName(page), STATES[page.checked] && el("span", { class: "chip" }, STATES[page.checked])),
      el("p", { class: "quiet facts" }, pageFacts(page)),
      el("p", {}, page.verdict && verdictMark(page), el("span", { class: "quiet small" }, ` ${reason.join(". ")}.`)),
      labelled(page.id, "This page", "specimen"),
      typical.map((id, index) => labelled(id, !index && "Typical of this writer", "specimen typical")),
    ),
    el(
      "section",
      {},
      viewer({ ...page, scan: true }).node,
      credit(page),
      el(
        "p",
        { class: "links" },
        typical.length > 0 &&
          el("a", { href: address("compare", { a: page.id, b: typical[0] }), target: "_blank" }, "Compare"),
        el("a", { href: address("search", { page: page.id }), target: "_blank" }, "Search from here"),
        el("a", { href: address("forms", { page: page.id }), target: "_blank" }, "Letter forms"),
      ),
    ),
  ];
}
