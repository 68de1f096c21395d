// Pieces of the lists of pages: cards, filters and paging.

import { address, get, go, pictureUrl } from "./api.js";
import { el, fill, lineForm, problem } from "./dom.js";
import { count, figure, outsideLink, pageFacts, pageName } from "./words.js";

export const strip = (id, parameters) =>
  el("img", { class: "strip", src: pictureUrl(id, "strip", parameters), alt: "", loading: "lazy" });

/** What the holding library requires to be shown with its image. */
export const credit = ({ fields }) => fields.credit && el("p", { class: "quiet small" }, fields.credit);

export function pageCard(page, href, ...more) {
  const caption = [el("b", {}, pageName(page)), el("span", { class: "quiet small" }, pageFacts(page))];
  return el("li", { class: "card" }, el("a", { href }, strip(page.id, { narrow: true }), caption), credit(page), more);
}

const isLoose = (page) => page.volume === page.source && !/^https?:|\.(pdf|tiff?|json|xml)$/i.test(page.source);

export const pageLinks = (page) => [
  page.volume && !isLoose(page) && el("a", { href: address("volume", { page: page.id }) }, "Volume"),
  page.group && el("a", { href: address("writers", { group: page.group }) }, "Writer"),
  el("a", { href: address("forms", { page: page.id }) }, "Letter forms"),
  outsideLink(page.link, "At the library"),
];

/** `links` are [label, address, whether it is the one shown]. */
export const tabs = (links) =>
  el(
    "nav",
    { class: "tabs" },
    links.filter(Boolean).map(([label, href, shown]) => el("a", { href, "aria-current": shown && "page" }, label)),
  );

export const heading = (title, advice, ...controls) =>
  el("header", { class: "heading" }, el("div", {}, el("h1", {}, title), el("p", { class: "quiet" }, advice)), controls);

/** Links to the results before and after these. `next` is null at the end. */
export function paging(view, parameters, { step, next, total }) {
  const offset = Number(parameters.offset ?? 0);
  if (!offset && next == null) return null;
  const link = (label, to) =>
    el("a", { class: "button", href: address(view, { ...parameters, offset: String(to) }) }, label);
  return el(
    "nav",
    { class: "paging", "aria-label": "More results" },
    offset > 0 && link("Previous", Math.max(0, offset - step)),
    el("span", { class: "quiet" }, `${figure(offset + 1)}–${figure(next ?? total)} of ${figure(total)}`),
    next != null && link("Next", next),
  );
}

const FACETS = { writer: "Writer", collection: "Collection", decade: "Decade" };
const YEARS = /^(\d{3,4})\s*(?:[-–—]|\.\.|to)\s*(\d{3,4})$/;

/** The conditions and one more. Ranges must all hold, so a new one takes the place of its field's last. */
export function narrowed(where, condition) {
  const field = `${condition.split("=")[0].trim()}=`;
  const isRange = field === "date=" || condition.includes("..");
  return [...where.filter((other) => other !== condition && !(isRange && other.startsWith(field))), condition];
}

/** Its counts take a look at every page, so they are fetched only when it is opened. */
function facet(field, asked, hrefOf) {
  const list = el("ul", {}, el("li", { class: "quiet" }, "Counting…"));
  const choice = ([value, pages]) => {
    const [name, size] = [field === "decade" ? `${value}s` : value, el("span", { class: "quiet" }, figure(pages))];
    return el("li", {}, el("a", { href: hrefOf(`${field}=${value}`) }, name, size));
  };
  const offer = ({ counts }) => {
    const choices = Object.entries(counts[field]).map(choice);
    fill(list, choices.length ? choices : el("li", { class: "quiet" }, "None of these pages has one."));
  };
  const ontoggle = () =>
    menu.open &&
    get("pages", { ...asked, limit: 1, counts: true }).then(offer, (error) => fill(list, el("li", {}, error.message)));
  const menu = el("details", { class: "facet", name: "facet", ontoggle }, el("summary", {}, FACETS[field]), list);
  return menu;
}

/** A text box, a menu for each facet, and the conditions in force. The box sets the parameter `words`. */
export function filters(view, parameters, { words = "text", within = [] } = {}) {
  const change = (changes) => address(view, { ...parameters, offset: 0, ...changes });
  const adding = (condition) => change({ where: narrowed(parameters.where, condition) });
  const label = `${words === "find" ? "A name, file or word" : "Words in the catalogue"}, or 1790-1820`;
  const box = lineForm({ label, action: "Filter", type: "search", value: parameters[words] }, (typed) => {
    const text = typed.replace(YEARS, "date=$1..$2").replace(/^year\s*=/i, "date=");
    if (text.includes("=")) location.hash = adding(text.replace(/^date=(\d{3,4})-(\d{3,4})$/, "date=$1..$2"));
    else go(view, { ...parameters, offset: 0, [words]: text });
  });
  const asked = { where: [...within, ...parameters.where], [words]: parameters[words] };
  const menus = Object.keys(FACETS)
    .filter((field) => !parameters.where.some((condition) => condition.startsWith(`${field}=`)))
    .map((field) => facet(field, asked, adding));
  const inForce = parameters.where.map((condition) => {
    const href = change({ where: parameters.where.filter((other) => other !== condition) });
    const name = condition.replace(/=$/, "=none").replace("=", ": ");
    return el("a", { class: "chip", href, "aria-label": `Remove ${condition}` }, `${name} ×`);
  });
  return el("div", { class: "filters" }, box, menus, inForce);
}

const SHELF_LENGTH = 24;

/**
 * The archive's pages, or those `within` some conditions. `hrefOf` gives the address that a page leads to.
 * `cards` may draw them another way, from the server's record.
 */
export function shelf(view, { parameters, signal }, title, hrefOf, { within = [], cards } = {}) {
  const head = el("h2", {}, title);
  const controls = filters(view, parameters, { words: "find", within });
  const node = el("section", { class: "shelf" }, head, controls);
  const { where, find, offset } = parameters;
  const plain = ({ pages }) =>
    el(
      "ul",
      { class: "cards" },
      pages.map((page) => pageCard(page, hrefOf(page))),
    );
  const draw = (record) => {
    const { total, next_offset: next } = record;
    const nothing = where.length || find ? "No page meets these conditions." : "There are no pages here yet.";
    head.append(el("small", {}, count(total, "page")));
    const list = total ? (cards ?? plain)(record) : el("p", { class: "empty" }, nothing);
    node.append(fill(el("div"), list, paging(view, parameters, { step: SHELF_LENGTH, next, total })));
  };
  const asked = { where: [...within, ...where], find, offset, limit: SHELF_LENGTH };
  get("pages", asked, signal).then(draw, (error) => node.append(problem(error)));
  return node;
}
