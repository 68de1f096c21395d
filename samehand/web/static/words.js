// How records read on the page.

import { el } from "./dom.js";

export const figure = (number) => number.toLocaleString("en");
export const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const baseName = (source) => (/^https?:/i.test(source) ? source : source.split(/[/\\]/).pop());

export function pageName(page) {
  const leaf = page.label || (page.page > 1 && `page ${page.page}`);
  return [page.shelfmark || (page.label && page.fields.title) || baseName(page.source), leaf]
    .filter(Boolean)
    .join(", ");
}

export const span = (years) => [...new Set(years)].join("–");
export const moment = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const ratio = ({ log10_lr: log }) => `log₁₀ likelihood ratio ${log < 0 ? "−" : "+"}${Math.abs(log).toFixed(1)}`;

/** Writer, date and collection: whichever are known. */
export function pageFacts(page) {
  const writer = page.writer_from === "inferred" ? `${page.writer} (inferred)` : page.writer;
  const years = page.date_from && span([page.date_from, page.date_to].map((day) => Number(day.slice(0, 4))));
  const file = page.shelfmark && !page.label && baseName(page.source);
  return [writer, years, page.collection, file].filter(Boolean).join(" · ");
}

export const groupName = (group) => group.name ?? group.catalogued_as?.[0] ?? `Hand ${group.id}`;

export function extent(group) {
  const others = group.catalogued_as.filter((name) => name !== groupName(group));
  const names = others.length && `catalogued as ${others.join(", ")}`;
  return [count(group.pages, "page"), span(group.years), ...group.collections, names].filter(Boolean).join(" · ");
}

const VERDICTS = { same: "Same hand", different: "Different hand", inconclusive: "Inconclusive" };

export function verdictMark(record) {
  if (record.duplicate) return el("span", { class: "verdict" }, "Another scan of this sheet");
  if (record.verdict === "inconclusive" && record.log10_lr < 0)
    return el("span", { class: "verdict" }, "Leans against");
  return el("span", { class: `verdict ${record.verdict ?? ""}` }, VERDICTS[record.verdict] ?? "Not verified");
}

export const verdictHeading = (record) => (record.duplicate ? "Two scans of one sheet" : VERDICTS[record.verdict]);

/** Only web addresses become links: a manifest could hold a `javascript:` one. */
export const outsideLink = (href, label) =>
  /^https?:\/\//i.test(href ?? "") && el("a", { href, rel: "noreferrer", target: "_blank" }, label);
