// The lists round the writers: the groups, the merges that are suggested, the pages in no group, and the history.

import { address, apiUrl, get, go, post, redraw, server, writerPath } from "./api.js";
import { assign, keepApart, mergeDialog, undo } from "./deciding.js";
import { actionButton, el, fill, lineForm } from "./dom.js";
import { groupingProgress } from "./jobs.js";
import { credit, heading, paging, strip, tabs } from "./listing.js";
import { pageShelf } from "./pages.js";
import { saveButton } from "./saving.js";
import { capital, count, extent, groupName, moment, pageFacts, pageName, ratio } from "./words.js";

const GROUPS = 12;
const SUGGESTIONS = 10;
const DECISIONS = 50;

function sections(shown) {
  const labels = { writers: "Writers", merges: "Merges", ungrouped: "Ungrouped", history: "History" };
  const offered = Object.entries(labels).filter(([view]) => view !== "history" || !server.read_only);
  return tabs(offered.map(([view, label]) => [label, address(view), view === shown]));
}

function writerCard(group) {
  // Browsers keep pictures for a while: the number of pages makes a changed group's address a new one.
  const shapes = apiUrl(`${writerPath(group.id)}/shapes`, { shapes: 8, pages: group.pages });
  const content = [
    strip(group.example, { narrow: true }),
    el("img", { class: "alphabet", src: shapes, alt: "Typical letter shapes", loading: "lazy" }),
    el("b", {}, groupName(group)),
    el("span", { class: "quiet small" }, extent(group)),
  ];
  return el("li", { class: "card writer" }, el("a", { href: address("writers", { group: group.id }) }, content));
}

export async function writersView({ parameters, show, signal }) {
  const { offset, text } = parameters;
  const [{ groups, total, next_offset: next }, job] = await Promise.all([
    get("writers", { offset, text, limit: GROUPS }, signal),
    !server.read_only && get("job", {}, signal),
  ]);
  const grouped = total || text || job.running;
  const advice = grouped
    ? "Pages sorted by their handwriting. They are candidates until a person has looked."
    : "No pages are grouped. Grouping sorts the archive into candidate writers, by their handwriting.";
  const regroup = async () => redraw(await post("writers/regroup"));
  const find = (typed) => go("writers", { text: typed });
  show(
    sections("writers"),
    heading(
      ["Writers", total > 0 && el("small", {}, count(total, "hand"))],
      advice,
      lineForm({ label: "A name, file or word", action: "Find", type: "search", value: text }, find),
      total > 0 && saveButton("Download", "exports/groups"),
      !server.read_only &&
        !job.running &&
        actionButton(grouped ? "Group again" : "Group the archive", regroup, { class: !grouped && "primary" }),
    ),
    job.running && groupingProgress(signal),
    el("ul", { class: "cards" }, groups.map(writerCard)),
    !total && text && el("p", { class: "empty" }, "No group has such a name or page."),
    paging("writers", parameters, { step: GROUPS, next, total }),
  );
}

/** Two hands that may be one, with the pages that suggest it. */
export function suggestionRow({ a, b, ...finding }, merged) {
  const side = (page) => {
    const href = page.group ? address("writers", { group: page.group }) : address("search", { page: page.id });
    const facts = [pageName(page), pageFacts(page)].filter(Boolean).join(" · ");
    const name = el("b", {}, page.group ? groupName({ id: page.group }) : "A page in no group");
    const describe = (group) =>
      fill(name, groupName(group), el("small", { class: "quiet" }, ` ${count(group.pages, "page")}`));
    if (page.group) get(writerPath(page.group)).then(describe, () => {});
    const caption = [name, el("span", { class: "quiet small" }, facts)];
    return el("div", { class: "card" }, el("a", { href }, strip(page.id, { narrow: true }), caption), credit(page));
  };
  const join = async () => {
    if (!b.group) return assign(a.group ?? a.id, [b]);
    mergeDialog(await Promise.all([a, b].map((page) => get(writerPath(page.group)))), merged);
  };
  return el(
    "li",
    { class: "suggestion" },
    el("div", { class: "two" }, side(a), side(b)),
    el(
      "div",
      {},
      el("h3", {}, capital(finding.strength)),
      el("p", { class: "quiet small" }, `${capital(finding.reason)}. ${capital(ratio(finding))}.`),
      el("p", {}, el("a", { href: address("compare", { a: a.id, b: b.id }) }, "Compare these two pages")),
      !server.read_only &&
        el(
          "p",
          { class: "buttons" },
          actionButton("One writer", join),
          actionButton("Two writers", () => keepApart([a, b])),
        ),
    ),
  );
}

export async function mergesView({ parameters, show, signal }) {
  const asked = { offset: parameters.offset, limit: SUGGESTIONS };
  const { suggestions, total, next_offset: next } = await get("writers/suggestions", asked, signal);
  show(
    sections("merges"),
    heading(
      ["Suggested merges", el("small", {}, count(total, "pair"))],
      "Hands that are alike, but not enough to be joined without a person. The likeliest come first.",
      total > 0 && saveButton("Download", "lists/suggestions"),
    ),
    el(
      "ol",
      {},
      suggestions.map((suggestion) => suggestionRow(suggestion)),
    ),
    !total && el("p", { class: "empty" }, "The last grouping left no doubts that are still open."),
    paging("merges", parameters, { step: SUGGESTIONS, next, total }),
  );
}

export function ungroupedView(context) {
  const advice = "No other page is known to be in their hand. Tick some to assign, name or set them aside.";
  context.show(sections("ungrouped"), heading("Ungrouped pages", advice), pageShelf("ungrouped", context, ["group="]));
}

export async function historyView({ parameters, show, signal }) {
  const { group, offset } = parameters;
  const asked = { group, offset, limit: DECISIONS };
  const { decisions, total, next_offset: next } = await get("writers/decisions", asked, signal);
  const row = ({ id, kind, description, note, when, withdrawn, pages }) => {
    const shown = kind !== "not handwriting" || withdrawn;
    const what = shown
      ? el("a", { href: address("search", { page: pages[0] }) }, capital(description))
      : capital(description);
    return el(
      "li",
      { class: withdrawn && "withdrawn" },
      el("time", { class: "quiet small" }, when && moment(when)),
      el("div", {}, el("span", {}, what), note && el("p", { class: "note" }, note)),
      withdrawn
        ? el("span", { class: "quiet small" }, `Undone ${moment(withdrawn)}`)
        : actionButton("Undo", () => undo(id), { "aria-label": `Undo: ${description}` }),
    );
  };
  show(
    sections("history"),
    heading(
      [group ? "History of this writer" : "History", el("small", {}, count(total, "decision"))],
      "Any one can be undone. The others then count as if it had never been made.",
      total > 0 && saveButton("Download", "lists/decisions", { group }),
    ),
    el("ol", { class: "rows history" }, decisions.map(row)),
    !total && el("p", { class: "empty" }, "Nothing has been decided yet."),
    paging("history", parameters, { step: DECISIONS, next, total }),
  );
}
