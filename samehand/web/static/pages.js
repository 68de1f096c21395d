// Pages: all that the archive holds, to find, download, place or remove.

import { address, server } from "./api.js";
import { assignDialog, removeDialog, tickable } from "./deciding.js";
import { button, el } from "./dom.js";
import { heading, pageLinks, shelf } from "./listing.js";
import { saveButton } from "./saving.js";
import { count } from "./words.js";

const PLAIN = { class: "plain" };

const linksOf = (page) => [
  !page.group && !server.read_only && button("Assign…", () => assignDialog([page]), PLAIN),
  pageLinks(page),
];

/** The pages `within` some conditions, narrowed further by the view's own. */
export function pageShelf(view, context, within, { title = "Pages", links = linksOf, outcomes } = {}) {
  const { find, where } = context.parameters;
  const hrefOf = (page) => address("search", { page: page.id });
  const cards = ({ pages, total }) => [
    tickable(pages, hrefOf, (page) => el("p", { class: "links" }, links(page)), outcomes),
    el(
      "p",
      { class: "links after" },
      saveButton(
        `Download this list of ${count(total, "page")}`,
        "exports/pages",
        { where: [...within, ...where], find },
        PLAIN,
      ),
      !server.read_only &&
        !find &&
        !within.length &&
        where.length > 0 &&
        button("Remove them all…", () => removeDialog({ where }), PLAIN),
    ),
  ];
  return shelf(view, context, title, hrefOf, { within, cards });
}

export function pagesView(context) {
  const advice = `Open a page to search from it${server.read_only ? "." : ", or tick some to decide about them."}`;
  context.show(heading("Pages", advice), pageShelf("pages", context, [], { title: "In the archive" }));
}
