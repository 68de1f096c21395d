// One writer: when and where they wrote, what they are called and why, their letter forms and their pages.

import { address, get, go, redraw, server, writerPath } from "./api.js";
import { addPageDialog, mergeWithDialog, nameDialog } from "./deciding.js";
import { button, el, fill, problem } from "./dom.js";
import { typicalForms } from "./forms.js";
import { heading, narrowed, pageLinks } from "./listing.js";
import { pageShelf } from "./pages.js";
import { handDownloads } from "./saving.js";
import { timeline } from "./timeline.js";
import { baseName, count, extent, figure, groupName, moment } from "./words.js";
import { suggestionRow } from "./writers.js";

const SUGGESTIONS = 3;

export async function writerView(context) {
  const { parameters, show, signal } = context;
  const id = parameters.group;
  const within = [`group=${id}`];
  // A group that is left with one page is no more.
  const unlessGone = () => get(writerPath(id)).then(redraw, () => go("writers"));
  const merged = (kept) => (kept.id === id ? redraw() : go("writers", { group: kept.id }));
  const links = (page) => [
    page.id !== example && el("a", { href: address("compare", { a: example, b: page.id }) }, "Compare"),
    pageLinks({ ...page, group: null }),
  ];
  const writer = await get(writerPath(id), {}, signal);
  const { example } = writer;
  const narrowing = (condition) => address("writers", { group: id, where: narrowed(parameters.where, condition) });
  const unchecked = (writer.checked.new ?? 0) + (writer.checked.unchecked ?? 0);
  const suggested = el("section");
  show(
    heading(
      groupName(writer),
      [extent({ ...writer, collections: [], catalogued_as: [] }), standing(writer, unchecked)].join(" · "),
      !server.read_only &&
        el(
          "div",
          { class: "buttons" },
          el("a", { class: `button ${unchecked ? "primary" : ""}`, href: address("review", { group: id }) }, "Review"),
          button(writer.name ? "Rename…" : "Name…", () => nameDialog({ group: writer })),
          button("Add a page…", () => addPageDialog(writer)),
          button("Merge with…", () => mergeWithDialog(writer, merged)),
        ),
    ),
    el("section", { class: "letters" }, el("h2", {}, "Typical letter forms"), typicalForms(id, signal)),
    profile(writer, narrowing),
    el(
      "p",
      { class: "links after" },
      handDownloads(within, id),
      !server.read_only && el("a", { href: address("history", { group: id }) }, "History of this writer"),
    ),
    pageShelf("writers", context, within, { links, outcomes: { gone: unlessGone, emptied: unlessGone } }),
    suggested,
  );
  const draw = ({ suggestions, total }) => [
    total > 0 && el("h2", {}, "Perhaps the same writer", el("small", {}, count(total, "hand"))),
    el(
      "ol",
      {},
      suggestions.map((suggestion) => suggestionRow(suggestion, merged)),
    ),
  ];
  fill(suggested, await get("writers/suggestions", { group: id, limit: SUGGESTIONS }, signal).then(draw, problem));
}

function standing({ pages, checked }, unchecked) {
  if (unchecked === pages) return "grouped by handwriting, and not yet checked";
  const joined = checked.new ? `, ${figure(checked.new)} of them new` : "";
  return unchecked ? `${figure(unchecked)} not yet checked${joined}` : "all placed by a person";
}

function nameSource({ writer_from: from, catalogue, when, note, pages }) {
  const words = {
    person: `Given by a person${when ? `, ${moment(when)}` : ""}`,
    catalogue: `From the catalogue ${catalogue}${pages ? "" : ", and overruled"}`,
    inferred: "Inferred: these pages joined later",
  };
  return [el("p", { class: "quiet small" }, words[from]), note && el("p", { class: "note" }, note)];
}

function profile(writer, narrowing) {
  const row = (href, label, pages, more) =>
    el(
      "li",
      {},
      el("div", {}, pages ? el("a", { href }, label) : el("s", {}, label), more),
      el("span", { class: "quiet" }, pages && figure(pages)),
    );
  const part = (title, rows, nothing, more) =>
    el(
      "section",
      {},
      el("h2", {}, title, more && el("small", {}, more)),
      rows.length ? el("ul", { class: "rows" }, rows) : el("p", { class: "quiet" }, nothing),
    );
  const dated = writer.timeline.reduce((pages, date) => pages + date.pages, 0);
  const undated = writer.pages - dated;
  const { names, volumes, volume_count: all } = writer;
  return el(
    "div",
    { class: "profile" },
    el(
      "section",
      { class: "when" },
      el("h2", {}, "Timeline", el("small", {}, `${count(dated, "dated page")}`)),
      dated > 0 && timeline(writer.timeline, narrowing),
      el(
        "p",
        { class: "quiet small" },
        dated > 0 && "A pale bar is for dates that span several bars. ",
        undated > 0 && el("a", { href: narrowing("date=") }, `${count(undated, "page")} undated`),
      ),
    ),
    part(
      "Names",
      names.map((name) => row(narrowing(`writer_from=${name.writer_from}`), name.name, name.pages, nameSource(name))),
      "Neither a person nor a catalogue has named this writer.",
    ),
    part(
      "Collections",
      Object.entries(writer.pages_by_collection).map(([name, pages]) =>
        row(narrowing(`collection=${name}`), name, pages),
      ),
      "No catalogue gives any.",
    ),
    part(
      "Volumes",
      volumes.map(({ volume, pages, first }) => row(address("volume", { page: first }), baseName(volume), pages)),
      "None.",
      all > volumes.length ? `${volumes.length} of ${figure(all)}` : figure(all),
    ),
  );
}
