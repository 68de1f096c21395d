// How records read on the page.

import { el } from "./dom.js";

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const baseName = (source) => (/^https?:/i.test(source) ? source : source.split(/[/\\]/).pop());

export function pageName(page) {
  const leaf = page.label || (page.page > 1 && `page ${page.page}`);
  return [page.shelfmark || baseName(page.source), leaf].filter(Boolean).join(", ");
}

function years(from, to) {
  const [first, last] = [from, to].map((day) => day && Number(day.slice(0, 4)));
  return first && (first === last ? `${first}` : `${first}–${last}`);
}

/** Writer, date and collection: whichever the catalogue gives. */
export function pageFacts(page) {
  const file = page.shelfmark && !page.label && baseName(page.source);
  return [page.writer, years(page.date_from, page.date_to), page.collection, file].filter(Boolean).join(" · ");
}

export const groupName = (group) => group.name ?? `Hand ${group.id}`;

const VERDICTS = { same: "Same hand", different: "Different hand", inconclusive: "Inconclusive" };

export function verdictMark(record) {
  if (record.duplicate) return el("span", { class: "verdict" }, "Another scan of this sheet");
  return el("span", { class: `verdict ${record.verdict ?? ""}` }, VERDICTS[record.verdict] ?? "Not verified");
}

export const verdictHeading = (record) => (record.duplicate ? "Two scans of one sheet" : VERDICTS[record.verdict]);

/** Only web addresses become links: a manifest could hold a `javascript:` one. */
export const outsideLink = (href, label) =>
  /^https?:\/\//i.test(href ?? "") && el("a", { href, rel: "noreferrer", target: "_blank" }, label);
