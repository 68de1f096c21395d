// What people decide about pages and writers, and the dialogs that ask them.

import { get, post, redraw, server, writerPath } from "./api.js";
import { actionButton, button, dialog, el, field, fill, lineForm, notify, problem, waiting } from "./dom.js";
import { pageCard, strip } from "./listing.js";
import { count, extent, groupName, pageFacts, pageName, verdictMark } from "./words.js";

const CHOICES = 9;
const idsOf = (pages) => pages.map((page) => page.id);
const called = (pages) => (pages.length > 1 ? count(pages.length, "page") : pageName(pages[0]));
const noteField = () => field("Note: who decides, and why (optional)", { name: "note", maxlength: 2000 });

export async function undo(decision) {
  notify((await post("writers/undo", { decision })).undone);
  redraw();
}

/** Make a decision, show its outcome, and offer to undo that very one. */
async function decide(path, body, message, then = redraw) {
  const answer = await post(path, body);
  notify(message, { action: actionButton("Undo", () => undo(answer.decision)) });
  then(answer);
}

/** Of a group, or of a page that is in none. */
export function nameDialog({ group, page }) {
  const submit = (form) => {
    const [name, note] = [form.get("name").trim() || null, form.get("note")];
    const path = group ? `${writerPath(group.id)}/name` : "writers/name-page";
    return decide(path, { page: page?.id, name, note }, name ? `This writer is now ${name}.` : "The name is cleared.");
  };
  const value = group ? group.name : page.writer_from === "person" && page.writer;
  const reach = group ? `It is given to all ${count(group.pages, "page")}, and` : "It";
  dialog(
    { title: "Name this writer", action: "Save name", submit },
    el("p", { class: "quiet" }, `${reach} outranks the catalogue. An empty name clears it.`),
    field("Name of this writer", { name: "name", value, maxlength: 200, autofocus: true }),
    noteField(),
  );
}

/** The group whose name is chosen takes in the other. */
export function mergeDialog(groups, then) {
  const named = groups.filter((group) => group.name);
  const asking = named.length > 1 && named[0].name !== named[1].name;
  const submit = (form) => {
    const order = form.get("kept") === groups[1].id ? idsOf(groups).reverse() : idsOf(groups);
    const message = `${groups.map(groupName).join(" and ")} are now one writer.`;
    return decide("writers/merge", { groups: order, note: form.get("note") }, message, then);
  };
  const side = (group) => {
    const choice = asking && el("input", { type: "radio", name: "kept", value: group.id, required: true });
    const caption = [el("b", {}, choice, groupName(group)), el("span", { class: "quiet small" }, extent(group))];
    return el("label", { class: "card" }, strip(group.example, { narrow: true }), caption);
  };
  dialog(
    { title: "Merge these two writers", action: "Merge", submit },
    asking && el("p", {}, "Both have a name. Choose the one that stands."),
    el("div", { class: "two" }, groups.map(side)),
    noteField(),
  );
}

export const assign = (group, pages, then) =>
  decide(`${writerPath(group)}/assign`, { pages: idsOf(pages) }, `Assigned to this writer: ${called(pages)}.`, then);

export const keepApart = (pages) =>
  decide("writers/keep-apart", { pages: idsOf(pages) }, "These two will not be grouped together.");

/** A dialog of cards to choose from: the `nearest` at first, and then those that `find` gives for some words. */
function picker(title, label, { nearest, find }) {
  const list = el("div");
  let latest;
  const offer = async (advice, coming) => {
    latest = coming;
    fill(list, waiting("Looking…"));
    const card = ({ id, name, facts, hit, choose }) => {
      const caption = [el("b", {}, name), el("span", { class: "quiet small" }, facts), hit && verdictMark(hit)];
      const take = () => {
        node.close();
        return choose();
      };
      return el("li", { class: "card" }, actionButton([strip(id, { narrow: true }), caption], take));
    };
    const drawn = await coming.then(
      (choices) => [
        el("p", { class: "quiet" }, choices.length ? advice : "Nothing was found."),
        el("ul", { class: "cards" }, choices.map(card)),
      ],
      problem,
    );
    if (latest === coming) fill(list, drawn);
  };
  const search = (typed) => (typed ? offer("", find(typed)) : offer("The nearest in handwriting:", nearest()));
  const node = dialog({ title, wide: true }, lineForm({ label, action: "Find", type: "search" }, search), list);
  search("");
}

const nearestTo = async (query, options) =>
  (await get("search", { ...query, top: CHOICES, all: true, ...options })).hits;
const pageChoice = (page, choose) => ({
  id: page.id,
  name: pageName(page),
  facts: [pageFacts(page), !page.group && "in no group"].filter(Boolean).join(" · "),
  hit: page.verdict && page,
  choose,
});

/** `choose` receives a group's record or, where `lone` pages may stand for a writer, a page's. */
function pickWriter(title, query, { except, lone }, choose) {
  const choice = (group, hit) => {
    const [name, facts] = [groupName(group), extent(group)];
    return { id: hit?.id ?? group.example, name, facts, hit, choose: () => choose(group) };
  };
  const standsFor = async (hit) =>
    hit.group ? choice(await get(writerPath(hit.group)), hit) : pageChoice(hit, () => choose(hit));
  const wanted = (hit) => !except.includes(hit.group ?? hit.id) && (lone || hit.group);
  picker(title, "A name, file or word", {
    nearest: async () => Promise.all((await nearestTo(query, { one_per: "writer" })).filter(wanted).map(standsFor)),
    find: async (text) =>
      (await get("writers", { text, limit: CHOICES })).groups
        .filter((group) => !except.includes(group.id))
        .map((group) => choice(group)),
  });
}

export const assignDialog = (pages) =>
  pickWriter(`Who wrote ${called(pages)}?`, { page: pages[0].id }, { except: idsOf(pages), lone: true }, (writer) =>
    assign(writer.id, pages),
  );

export const mergeWithDialog = (group, then) =>
  pickWriter(`Merge ${groupName(group)} with…`, { page: group.id }, { except: [group.id] }, (other) =>
    mergeDialog([group, other], then),
  );

export function addPageDialog(group) {
  const choices = (pages) =>
    pages.filter((page) => page.group !== group.id).map((page) => pageChoice(page, () => assign(group.id, [page])));
  picker(`Add a page to ${groupName(group)}`, "A file, shelfmark or word", {
    nearest: async () => choices(await nearestTo({ page: group.id })),
    find: async (find) => choices((await get("pages", { find, limit: 2 * CHOICES })).pages),
  });
}

/** `chosen` holds `pages`, or `where`. The server is asked first what would go. */
export async function removeDialog(chosen, then = redraw) {
  const going = (await post("remove", { ...chosen, dry_run: true })).pages;
  const submit = async () => {
    notify(`Removed ${count((await post("remove", chosen)).pages.length, "page")}.`);
    then();
  };
  const advice = "No scan is deleted. A page that is added again gets its decisions back, but not its catalogue entry.";
  dialog(
    { title: `Remove ${count(going.length, "page")} from the archive?`, action: "Remove", submit },
    el("p", {}, advice),
  );
}

/** What can be decided of these pages. `gone` is called when they have left the archive's searches. */
export function pageActions(pages, { attributes, gone = redraw, emptied = redraw } = {}) {
  if (server.read_only) return null;
  const [body, [first]] = [{ pages: idsOf(pages) }, pages];
  const together = first.group && pages.every((page) => page.group === first.group);
  const [leave, left] = pages.length > 1 ? ["Split off", "are now a group of their own"] : ["Take out", "is taken out"];
  const takeOut = () => decide("writers/take-out", body, `${called(pages)} ${left}.`, emptied);
  const setAside = () => decide("writers/not-handwriting", body, `Marked as not handwriting: ${called(pages)}.`, gone);
  return [
    together && actionButton(leave, takeOut, attributes),
    button("Assign to a writer…", () => assignDialog(pages), attributes),
    pages.length === 1 && !first.group && button("Name its writer…", () => nameDialog({ page: first }), attributes),
    actionButton("Not handwriting", setAside, attributes),
    button("Remove…", () => removeDialog(body, gone), attributes),
  ];
}

/** Cards that can be ticked, over a bar of what can be done with those that are. `more` adds to each card. */
export function tickable(pages, hrefOf, more, outcomes) {
  const bar = el("div", { class: "selection", hidden: true });
  const boxes = pages.map((page) => el("input", { type: "checkbox", "aria-label": `Select ${pageName(page)}` }));
  const update = () => {
    const chosen = pages.filter((_, index) => boxes[index].checked);
    const all = chosen.length < pages.length;
    const tickAll = () => {
      for (const box of boxes) box.checked = all;
      update();
    };
    bar.hidden = !chosen.length;
    if (bar.hidden) return;
    const ticking = button(all ? "Select all shown" : "Select none", tickAll, { class: "plain" });
    fill(bar, el("b", {}, `${count(chosen.length, "page")} selected`), ticking, pageActions(chosen, outcomes));
  };
  const card = (page, index) =>
    pageCard(page, hrefOf(page), !server.read_only && el("label", { class: "tick" }, boxes[index]), more(page));
  return [bar, el("ul", { class: "cards", onchange: update }, pages.map(card))];
}
