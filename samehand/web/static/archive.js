// Archive: what it holds, adding to it, and what could not be read.

import { address, formOf, get, post, server } from "./api.js";
import { acceptDrops, dropZone } from "./choosing.js";
import { el, fill, notify, problem } from "./dom.js";
import { followJob } from "./jobs.js";
import { paging } from "./listing.js";
import { baseName, count } from "./words.js";

const FAILURES = 50;

export async function archiveView({ parameters, show, signal }) {
  const [holdings, progress, outcome] = [el("div"), el("div"), el("div", { role: "status" })];
  const refresh = async () => fill(holdings, await contents(parameters, signal));
  const follow = async () => {
    try {
      const { outcomes } = await followJob(progress, signal);
      const told = Object.entries(outcomes).map(([status, pages]) => `${pages} ${status}`);
      fill(outcome, told.length > 0 && el("p", { class: "progress" }, `Finished: ${told.join(", ")}.`));
    } catch (error) {
      fill(outcome, problem(error));
    }
    await refresh();
  };
  const take = async (given) => {
    fill(outcome);
    if (typeof given === "string") await post("ingest/address", { url: given });
    else if (!(await upload(given))) return;
    await follow();
  };
  const advice = "Drop images, PDFs or ZIP files here. The server keeps a copy of each.";
  await refresh();
  show(
    el("h1", {}, "Archive"),
    !server.read_only && dropZone({ title: "Add scans", advice, action: "Add", multiple: true }, take),
    progress,
    outcome,
    holdings,
  );
  if (server.read_only) return;
  acceptDrops(document.body, take, signal);
  if ((await get("job", {}, signal)).running) await follow();
}

/** In as few requests as the server's limit allows, so that the files are ingested together. True if any was kept. */
async function upload(files) {
  const batches = [];
  for (const file of files) {
    const last = batches.at(-1);
    const fits =
      last && last.length < 500 && last.reduce((sum, other) => sum + other.size, file.size) < server.largest_upload;
    if (fits) last.push(file);
    else batches.push([file]);
  }
  notify(`Sending ${count(files.length, "file")}…`);
  const refused = [];
  for (const form of batches.map((batch) => formOf("files", batch))) {
    const answer = await post("ingest", form).catch((error) => ({ refused: [error.message] }));
    refused.push(...answer.refused);
  }
  notify(refused.slice(0, 5).join(" ") + (refused.length > 5 ? ` And ${refused.length - 5} more.` : ""), {
    error: true,
  });
  return refused.length < files.length;
}

async function contents(parameters, signal) {
  const [status, { volumes }, failures] = await Promise.all([
    get("status", {}, signal),
    get("volumes", {}, signal),
    !server.read_only && get("failures", { offset: parameters.offset, limit: FAILURES }, signal),
  ]);
  dispatchEvent(new CustomEvent("holdings", { detail: status.pages }));
  const tally = (number, label) => el("li", {}, el("b", {}, number.toLocaleString("en")), label);
  const failure = (page) =>
    el(
      "tr",
      {},
      el("th", { scope: "row", title: page.source }, baseName(page.source), page.page > 1 && `, page ${page.page}`),
      el("td", {}, page.status),
      el("td", {}, page.reason),
    );
  const volume = ({ volume: name, pages, first }) =>
    el(
      "li",
      {},
      el("a", { href: address("volume", { page: first }) }, baseName(name)),
      el("span", { class: "quiet" }, count(pages, "page")),
    );
  return [
    el(
      "ul",
      { class: "tallies" },
      tally(status.pages, "indexed"),
      tally(status.skipped, "with too little writing"),
      tally(status.failed, "could not be read"),
      status.outdated > 0 && tally(status.outdated, "to ingest again"),
      el(
        "li",
        {},
        el("b", {}, status.model.slice(0, 8)),
        status.adapted_at ? `model, adapted at ${count(status.adapted_at, "page")}` : "starter model",
      ),
    ),
    failures.total > 0 && [
      el("h2", {}, "Not indexed"),
      el("table", { class: "failures" }, el("tbody", {}, failures.pages.map(failure))),
      paging("archive", parameters, { step: FAILURES, next: failures.next_offset, total: failures.total }),
    ],
    volumes.length > 0 && [el("h2", {}, "Largest volumes"), el("ul", { class: "volumes" }, volumes.map(volume))],
  ];
}
