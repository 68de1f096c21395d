// Pieces of the lists of pages: cards, facets and paging.

import { address, get, go, pictureUrl } from "./api.js";
import { el, fill, lineForm, problem } from "./dom.js";
import { count, pageFacts, pageName } from "./words.js";

export const strip = (id, parameters) =>
  el("img", { class: "strip", src: pictureUrl(id, "strip", parameters), alt: "", loading: "lazy" });

/** What the holding library requires to be shown with its image. */
export const credit = ({ fields }) => fields.credit && el("p", { class: "quiet small" }, fields.credit);

export function pageCard(page, href, ...more) {
  const caption = [el("b", {}, pageName(page)), el("span", { class: "quiet small" }, pageFacts(page))];
  return el("li", { class: "card" }, el("a", { href }, strip(page.id, { narrow: true }), caption), credit(page), more);
}

/** Links to the results before and after these. `next` is null at the end. */
export function paging(view, parameters, { step, next, total }) {
  const offset = Number(parameters.offset ?? 0);
  if (!offset && next == null) return null;
  const link = (label, to) =>
    el("a", { class: "button", href: address(view, { ...parameters, offset: String(to) }) }, label);
  const [first, last, all] = [offset + 1, next, total].map((number) => number?.toLocaleString("en"));
  const place = last ? `${first}–${last}${all ? ` of ${all}` : ""}` : `${first} to the end`;
  return el(
    "nav",
    { class: "paging", "aria-label": "More results" },
    offset > 0 && link("Previous", Math.max(0, offset - step)),
    el("span", { class: "quiet" }, place),
    next != null && link("Next", next),
  );
}

const FACETS = { writer: "Writer", collection: "Collection", decade: "Decade" };

/** A text box, a menu for each facet, and the conditions in force. */
export function filters(view, parameters, counts = {}) {
  const change = (changes) => ({ ...parameters, offset: 0, ...changes });
  const add = (condition) => go(view, change({ where: [...parameters.where, condition] }));
  const words = lineForm(
    { label: "Words in the catalogue, or date=1790..1820", action: "Filter", type: "search", value: parameters.text },
    (text) => (text.includes("=") ? add(text) : go(view, change({ text }))),
  );
  const menus = Object.entries(FACETS).map(([field, label]) => {
    const values = Object.entries(counts[field] ?? {});
    if (!values.length || parameters.where.some((condition) => condition.startsWith(`${field}=`))) return null;
    const choices = values.map(([value, pages]) => {
      const href = address(view, change({ where: [...parameters.where, `${field}=${value}`] }));
      const name = field === "decade" ? `${value}s` : value;
      return el("li", {}, el("a", { href }, name, el("span", { class: "quiet" }, pages.toLocaleString("en"))));
    });
    return el("details", { class: "facet", name: "facet" }, el("summary", {}, label), el("ul", {}, choices));
  });
  const inForce = parameters.where.map((condition) => {
    const href = address(view, change({ where: parameters.where.filter((other) => other !== condition) }));
    return el("a", { class: "chip", href, "aria-label": `Remove ${condition}` }, `${condition.replace("=", ": ")} ×`);
  });
  return el("div", { class: "filters" }, words, menus, inForce);
}

const SHELF_LENGTH = 24;

/** The archive's pages, to choose one. `hrefOf` gives the address that a page leads to. */
export function shelf(view, { parameters, signal }, title, hrefOf) {
  const heading = el("h2", {}, title);
  const node = el("section", {}, heading);
  const { where, text, offset } = parameters;
  get("pages", { where, text, offset, limit: SHELF_LENGTH, counts: true }, signal).then(
    ({ pages, total, counts, next_offset: next }) => {
      heading.append(el("small", {}, count(total, "page")));
      const nothing = where.length || text ? "No page meets these conditions." : "The archive holds no pages yet.";
      fill(
        node,
        heading,
        filters(view, parameters, counts),
        el(
          "ul",
          { class: "cards" },
          pages.map((page) => pageCard(page, hrefOf(page))),
        ),
        !total && el("p", { class: "quiet" }, nothing),
        paging(view, parameters, { step: SHELF_LENGTH, next, total }),
      );
    },
    (error) => fill(node, heading, filters(view, parameters), problem(error)),
  );
  return node;
}
