// Writers: the candidate groups, and the decisions that people make about them.

import { address, apiUrl, get, go, post, server } from "./api.js";
import { button, el, lineForm, notify } from "./dom.js";
import { followJob } from "./jobs.js";
import { pageCard, paging, strip } from "./listing.js";
import { count, groupName, pageName } from "./words.js";

const GROUPS = 12;
const PAGES = 24;

const redraw = () => dispatchEvent(new HashChangeEvent("hashchange"));
const writerPath = (id) => `writers/${encodeURIComponent(id)}`;

// Without an id, the latest: that may be a colleague's.
async function undo(decision) {
  const { undone } = await post("writers/undo", { decision });
  notify(undone ?? "There is nothing to undo.");
  redraw();
}

const decided = ({ decision }, message) => notify(message, { action: button("Undo", () => undo(decision)) });

export const writersView = (context) => (context.parameters.group ? oneWriter(context) : allWriters(context));

// Browsers keep pictures for a while: the number of pages makes a changed group's address a new one.
const letterShapes = ({ id, pages }, shapes) =>
  el("img", {
    class: "alphabet",
    src: apiUrl(`${writerPath(id)}/shapes`, { shapes, pages }),
    alt: "Typical letter shapes",
    loading: "lazy",
  });

function extent({ pages, decades, collections, catalogued_as }) {
  const span = [...new Set([decades[0], decades.at(-1)])].filter(Boolean).map((decade) => `${decade}s`);
  const names = catalogued_as.length && `catalogued as ${catalogued_as.join(", ")}`;
  return [count(pages, "page"), span.join("–"), ...collections, names].filter(Boolean).join(" · ");
}

async function allWriters({ parameters, show, signal }) {
  const { offset, text, merging } = parameters;
  const [{ groups, next_offset: next }, first] = await Promise.all([
    get("writers", { offset, text, limit: GROUPS }, signal),
    merging && get(writerPath(merging), {}, signal),
  ]);
  const merge = async (group) => {
    const merged = await post("writers/merge", { groups: [merging, group.id] });
    decided(merged, `${groupName(first)} and ${groupName(group)} are now one writer.`);
    go("writers", { group: merged.id });
  };
  const card = (group) =>
    el(
      "li",
      { class: "card writer" },
      el(
        "a",
        { href: address("writers", { group: group.id }) },
        strip(group.example, { narrow: true }),
        letterShapes(group, 8),
        el("b", {}, groupName(group)),
        el("span", { class: "quiet small" }, extent(group)),
      ),
      first && group.id !== merging && button("Merge with this", () => merge(group)),
    );
  const progress = el("div");
  const regroup = async () => {
    await post("writers/regroup");
    await followJob(progress, signal);
    redraw();
  };
  const grouped = groups.length || text || offset;
  const advice = grouped
    ? "Pages sorted by their handwriting alone. They are candidates until a person has looked."
    : "No pages are grouped. Grouping sorts the archive into candidate writers, by handwriting alone.";
  show(
    el(
      "header",
      { class: "heading" },
      el("div", {}, el("h1", {}, "Writers"), el("p", { class: "quiet" }, advice)),
      lineForm({ label: "Name or catalogue words", action: "Find", type: "search", value: text }, (typed) =>
        go("writers", { merging, text: typed }),
      ),
      !server.read_only && [
        button(grouped ? "Group again" : "Group the archive", regroup, { class: !grouped && "primary" }),
        button("Undo", () => undo()),
      ],
    ),
    progress,
    first &&
      el(
        "div",
        { class: "merging" },
        strip(first.example, { narrow: true }),
        el(
          "p",
          {},
          "Choose the group to merge with ",
          el("b", {}, groupName(first)),
          ". ",
          el("a", { href: address("writers", { group: merging }) }, "Cancel"),
        ),
      ),
    el("ul", { class: "cards" }, groups.map(card)),
    !groups.length && text && el("p", { class: "quiet" }, "No group has a page with these words."),
    paging("writers", parameters, { step: GROUPS, next }),
  );
}

async function oneWriter({ parameters, show, signal }) {
  const { group: id, offset } = parameters;
  const [group, { pages, total, next_offset: next }] = await Promise.all([
    get(writerPath(id), {}, signal),
    get("pages", { where: `group=${id}`, offset, limit: PAGES }, signal),
  ]);
  const rename = async (name) => {
    const named = await post(`${writerPath(id)}/name`, { name });
    decided(named, `This writer is now ${name}.`);
    redraw();
  };
  const takeOut = async (page) => {
    const taken = await post("writers/take-out", { page: page.id });
    decided(taken, `${pageName(page)} is taken out of this group.`);
    if (total > 2) redraw();
    else go("writers");
  };
  const card = (page) =>
    pageCard(
      page,
      address("search", { page: page.id }),
      el(
        "p",
        { class: "links" },
        page.id !== group.example && el("a", { href: address("compare", { a: group.example, b: page.id }) }, "Compare"),
        el("a", { href: address("volume", { page: page.id }) }, "Volume"),
        !server.read_only &&
          button("Take out", () => takeOut(page), { class: "plain", "aria-label": `Take out ${pageName(page)}` }),
      ),
    );
  show(
    el(
      "header",
      { class: "heading" },
      el("div", {}, el("h1", {}, groupName(group)), el("p", { class: "quiet" }, extent(group))),
      !server.read_only && [
        lineForm(
          { label: "Name of this writer", action: "Save name", value: group.name, required: true, maxlength: 200 },
          rename,
        ),
        el("a", { class: "button", href: address("writers", { merging: id }) }, "Merge with…"),
        button("Undo", () => undo()),
      ],
    ),
    el("h2", {}, "Typical letter shapes"),
    letterShapes(group, 16),
    el("h2", {}, "Pages"),
    el("ul", { class: "cards" }, pages.map(card)),
    paging("writers", parameters, { step: PAGES, next, total }),
  );
}
