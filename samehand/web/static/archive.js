// Archive: what it holds, adding to it, the jobs that this takes, and what could not be read.

import { addScans, catalogueDialog, folderDialog, isCatalogue } from "./adding.js";
import { address, get, post, server } from "./api.js";
import { acceptDrops, dropZone, filePicker } from "./choosing.js";
import { actionButton, el, field, fill, guarded, notify } from "./dom.js";
import { jobList } from "./jobs.js";
import { paging, tabs } from "./listing.js";
import { saveButton } from "./saving.js";
import { baseName, capital, count, figure } from "./words.js";

const FAILURES = 50;
const JOBS = 5;
const PLAIN = { class: "plain" };

export async function archiveView({ parameters, show, signal }) {
  const [tallies, lists] = [el("ul", { class: "tallies" }), el("div", { class: "shelf" })];
  async function refresh() {
    const status = parameters.status ?? "failed";
    const [holdings, { volumes }, failures] = await Promise.all([
      get("status", { scans: "false" }, signal),
      get("volumes", {}, signal),
      !server.read_only && get("failures", { status, offset: parameters.offset, limit: FAILURES }, signal),
    ]);
    dispatchEvent(new CustomEvent("holdings", { detail: holdings.pages }));
    fill(tallies, figures(holdings));
    const anyUnread = failures && holdings.failed + holdings.skipped > 0;
    fill(lists, anyUnread && unread(failures, { ...parameters, status }, refresh), largest(volumes));
  }
  await refresh();
  if (server.read_only) return show(el("h1", {}, "Archive"), tallies, lists);

  let stale = false;
  const jobs = jobList({ signal, limit: JOBS }, (_, wasBusy) => (wasBusy || stale) && guarded(refresh)());
  const started = () => {
    stale = true;
    jobs.follow();
  };
  const volume = field("Their volume, if these files are leaves of one", {
    maxlength: 200,
    placeholder: "Loose sheets",
  });
  const take = async (given) => {
    if (typeof given === "string") return started(await post("ingest/address", { url: given }));
    if (!given.length) throw new Error("This folder is empty.");
    if (given.some((file) => file.name.includes("/"))) return folderDialog(given, started);
    if (given.length === 1 && isCatalogue(given[0])) return catalogueDialog(given[0], started);
    const name = volume.lastChild.value.trim();
    volume.lastChild.value = ""; // or the next drop would join it unasked
    await addScans(given, { volume: name }).finally(started);
  };
  const advice =
    "Drop a folder, images, PDFs or ZIP files here. The server keeps a copy, and new pages join the groups.";
  const about = "Drop a CSV or Excel table of the pages' writers, dates and shelfmarks. You see how it is read first.";
  acceptDrops(document.body, take, signal);
  show(
    el("h1", {}, "Archive"),
    tallies,
    el(
      "div",
      { class: "adding" },
      dropZone({ title: "Add scans", advice, action: "Add", multiple: true }, take, volume),
      el(
        "div",
        { class: "drop" },
        el("h2", {}, "Add a catalogue"),
        el("p", { class: "quiet" }, about),
        filePicker("Choose a table", ([file]) => catalogueDialog(file, started), { accept: ".csv,.tsv,.txt,.xlsx" }),
      ),
    ),
    el("section", { class: "work" }, el("h2", {}, "Jobs"), jobs.node),
    lists,
  );
}

function figures({ pages, skipped, failed, outdated, model, adapted_at: adapted }) {
  const tally = (value, label) => el("li", {}, el("b", {}, value), label);
  return [
    tally(el("a", { href: address("pages") }, figure(pages)), "indexed"),
    tally(figure(skipped), "without handwriting"),
    tally(figure(failed), "could not be read"),
    outdated > 0 && tally(figure(outdated), "to ingest again"),
    tally(model.slice(0, 8), adapted ? `model, adapted at ${count(adapted, "page")}` : "starter model"),
  ];
}

function unread({ pages, total, next_offset: next }, parameters, refresh) {
  const { status } = parameters;
  const clear = async (ids) => {
    notify(`Cleared ${count((await post("failures/clear", { pages: ids })).pages.length, "failure")}.`);
    await refresh();
  };
  const row = (page) =>
    el(
      "li",
      {},
      el("span", { title: page.source }, baseName(page.source), page.page > 1 && `, page ${page.page}`),
      el("span", { class: "quiet" }, capital(page.reason)),
      status === "failed" && actionButton("Clear", () => clear([page.id]), PLAIN),
    );
  const labels = { failed: "Could not be read", skipped: "Without handwriting" };
  return [
    el("h2", {}, "Not indexed"),
    tabs(Object.entries(labels).map(([each, label]) => [label, address("archive", { status: each }), each === status])),
    el("ul", { class: "rows outcomes failures" }, pages.map(row)),
    total
      ? el(
          "p",
          { class: "links after" },
          saveButton(`Download this list of ${figure(total)}`, "lists/failures", { status }, PLAIN),
          status === "failed" && actionButton("Clear them all", () => clear(), PLAIN),
        )
      : el("p", { class: "quiet" }, "None."),
    paging("archive", parameters, { step: FAILURES, next, total }),
  ];
}

function largest(volumes) {
  const row = ({ volume, pages, first }) => {
    const link = el("a", { href: address("volume", { page: first }) }, baseName(volume));
    return el("li", {}, link, el("span", { class: "quiet" }, count(pages, "page")));
  };
  return volumes.length > 0 && [el("h2", {}, "Largest volumes"), el("ul", { class: "rows volumes" }, volumes.map(row))];
}
