// What a search has established, in a headline that claims no more.

import { address } from "./api.js";
import { el } from "./dom.js";
import { narrowed } from "./listing.js";
import { timeline } from "./timeline.js";
import { capital, count, figure, span } from "./words.js";

/** An inconclusive hit whose evidence leans against one writer is no doubt worth a look. */
export function kindOf({ duplicate, verdict, log10_lr: log }) {
  return duplicate ? "copy" : verdict === "inconclusive" && log < 0 ? "unlikely" : verdict;
}

function tally({ hits }) {
  const of = (kind) => hits.filter((hit) => kindOf(hit) === kind).length;
  return {
    same: of("same"),
    open: of("inconclusive"),
    unlikely: of("unlikely"),
    rejected: of("different"),
    copies: of("copy"),
  };
}

export const isConfirmed = (record) => tally(record).same > 0;

function headline(record, { where, text, other_volumes, one_per, offset }) {
  const { hits, total, whole_hand: whole, more } = record;
  const { same, open, unlikely, rejected } = tally(record);
  const filtered = where.length > 0 || text;
  if (!total && filtered) return "No page meets these conditions, so nothing was searched";
  if (!total) return `The archive has no other ${other_volumes ? "volume" : "page"} to search`;
  if (whole) {
    const found = `${more ? "At least " : ""}${count(same, one_per ? "volume" : "page")} in this hand`;
    return found + (filtered ? " under these conditions" : other_volumes ? " outside its own volume" : "");
  }
  const these = Number(offset) ? `these ${count(hits.length, "page")}` : `the ${count(hits.length, "nearest page")}`;
  if (same) return `In this hand: ${same} of ${these}${more ? ", and it goes on" : ""}`;
  if (open + unlikely === 0)
    return rejected
      ? `Ruled out: ${rejected < hits.length ? `${rejected} of ` : ""}${these}`
      : "No other sheet was found";
  if (!open) return `The evidence leans against ${these}`;
  return rejected
    ? `No page is confirmed, but ${figure(open)} may be in this hand`
    : "No page could be confirmed or ruled out";
}

export function summary(record, parameters) {
  const { same, open, unlikely, rejected, copies } = tally(record);
  const details = [
    `${count(record.total, "page")} searched`,
    open && `${figure(open)} ${same ? "more " : ""}doubtful`,
    unlikely && `${figure(unlikely)} unlikely`,
    rejected && `${rejected} ruled out`,
    copies && `${count(copies, "other scan")} of this sheet`,
  ];
  const reasons = new Set(record.hits.filter((hit) => hit.verdict === "inconclusive").map((hit) => hit.reason));
  const cause = record.flaw ? `This scan is poor: ${record.flaw}` : !same && reasons.size === 1 && [...reasons][0];
  return [
    el("h2", {}, headline(record, parameters)),
    el("p", { class: "quiet" }, details.filter(Boolean).join(" · ")),
    cause && el("p", { class: "inconclusive" }, `${capital(cause)}.`),
  ];
}

/** When and where the hand wrote, by its dated pages. It stands open for a page that has no date of its own. */
export function whenAndWhere({ dating }, parameters, undated) {
  if (!dating) return null;
  const narrowing = (condition) =>
    address("search", { ...parameters, offset: 0, where: narrowed(parameters.where, condition) });
  const collection = ([name, pages]) =>
    el("a", { class: "chip", href: narrowing(`collection=${name}`) }, `${name} · ${figure(pages)}`);
  const known = dating.dated > 0;
  return el(
    "details",
    { class: "dating", open: undated && known },
    el("summary", {}, "When and where", el("b", {}, known ? span(dating.years) : "not known")),
    known && timeline(dating.timeline, narrowing),
    el("p", { class: "links" }, Object.entries(dating.collections).map(collection)),
    el("p", { class: "quiet small" }, dating.basis),
  );
}
