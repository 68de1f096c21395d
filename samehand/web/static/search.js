// Search: a query page beside the archive's pages that are in its hand, or nearest to it.

import { isConfirmed, kindOf, summary, whenAndWhere } from "./answer.js";
import { address, get, go, recall } from "./api.js";
import { acceptDrops, dropZone, leafPicker, sendQuery } from "./choosing.js";
import { pageActions } from "./deciding.js";
import { el, fill, problem, toggle, waiting } from "./dom.js";
import { credit, filters, pageLinks, paging, shelf, strip, tabs } from "./listing.js";
import { hitDownloads } from "./saving.js";
import { viewer } from "./viewer.js";
import { capital, count, pageFacts, pageName, verdictMark } from "./words.js";

const HITS = 20;

export async function searchView(context) {
  const { parameters, show, signal } = context;
  // Filters and switches are kept for the next scan, unless they were those of the list to start from.
  const kept = parameters.page ? { ...parameters, region: null, offset: 0 } : {};
  const take = async (given) => go("search", { ...kept, page: await sendQuery(given) });
  acceptDrops(document.body, take, signal);
  if (!parameters.page) {
    const advice = "Drop or paste a scan anywhere on this page. It is compared with the archive, and not added to it.";
    return show(
      el("h1", { class: "unseen" }, "Search"),
      dropZone({ title: "Where else does this hand appear?", advice, action: "Open" }, take),
      shelf("search", context, "Or start from a page of the archive", (page) => address("search", { page: page.id })),
    );
  }
  const [query, results] = [el("section", { class: "query" }), el("div", {}, waiting("Searching…"))];
  show(
    el("div", { class: "search" }, query, el("section", { class: "results" }, filters("search", parameters), results)),
  );
  const coming = get(`pages/${encodeURIComponent(parameters.page)}`, {}, signal);
  const searching = search(results, context, coming).catch((error) => fill(results, problem(error)));
  fill(query, queryPanel(await coming, parameters));
  await searching;
}

function queryPanel(page, parameters) {
  const onRegion = (region) => go("search", { ...parameters, region, offset: 0 });
  const fields = Object.entries(page.fields).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  const stored = el("a", { href: address("search", { ...parameters, page: page.stored }) }, "in the archive already");
  const outcomes = { attributes: { class: "plain" }, gone: () => go("pages") };
  return [
    el("h1", {}, pageName(page)),
    el("p", { class: "quiet facts" }, pageFacts(page)),
    page.stored && el("p", { class: "stored" }, "This scan is ", stored, ". Its other pages are searched."),
    leafPicker(page, (id) => go("search", { ...parameters, page: id, region: null, offset: 0 })),
    viewer(page, { region: parameters.region, onRegion }).node,
    credit(page),
    el(
      "p",
      { class: "links" },
      pageLinks(page),
      el("a", { href: address("compare", { a: page.id, region_a: parameters.region }) }, "Compare with…"),
    ),
    !page.leaves && el("p", { class: "links" }, pageActions([page], outcomes)),
    fields.length > 0 && el("details", {}, el("summary", {}, "Catalogue entry"), el("dl", {}, fields)),
  ];
}

/** Show the ranking as soon as it is known. Then show the whole hand or, if there is none, the ranking's verdicts. */
async function search(results, { parameters, signal }, coming) {
  const { page, region, where, text, other_volumes, one_per, nearest } = parameters;
  const offset = Number(parameters.offset ?? 0);
  const asked = { page, region, where, text, other_volumes, one_per };
  const stretch = { ...asked, offset, top: HITS, all: true };
  const ranking = await recall("search", { ...stretch, verify: "false" }, signal);
  const rows = new Map(ranking.hits.map((hit) => [hit.id, hitRow(hit, parameters)]));
  const list = el("ol", { class: `hits ${parameters.rejected ? "with-rejected" : ""}` }, [...rows.values()]);
  const answer = el("div", { class: "answer", role: "status" }, el("h2", {}, "Verifying the nearest pages…"));
  const [dating, controls, pages] = [el("div"), el("div", { class: "controls" }, switches(parameters)), el("div")];
  const specimen = el("figure", { class: "specimen" }, strip(page, { region }), el("figcaption", {}, "Query"));
  fill(results, severalHands(ranking.hands, parameters), answer, dating, controls, specimen, list, pages);
  try {
    const hand = !nearest && (await recall("search", { ...asked, whole_hand: true }, signal));
    const whole = hand && isConfirmed(hand);
    const record = whole ? hand : await recall("search", stretch, signal);
    const found = whole && record.hits.filter((hit) => !isAgainst(hit));
    const hits = whole ? found.slice(offset, offset + HITS) : record.hits;
    const total = whole ? found.length : record.total;
    const next = !whole ? record.next_offset : offset + HITS < total ? offset + HITS : null;
    fill(
      list,
      hits.map((hit) => withVerdict(rows.get(hit.id), hit, record, parameters)),
    );
    fill(answer, summary(record, parameters));
    fill(pages, paging("search", parameters, { step: HITS, next, total }));
    const downloads = hitDownloads(whole ? { ...asked, whole_hand: true } : stretch);
    fill(controls, (whole || nearest) && modes(parameters), switches(parameters, !whole, downloads));
    fill(dating, whenAndWhere(record, parameters, !(await coming).date_from));
  } catch (error) {
    for (const hit of ranking.hits) withVerdict(rows.get(hit.id), hit, ranking, parameters);
    fill(answer, el("h2", {}, "These hits could not be verified"), problem(error));
  }
}

function modes(parameters) {
  const mode = (label, nearest) => [
    label,
    address("search", { ...parameters, nearest, offset: 0 }),
    nearest === Boolean(parameters.nearest),
  ];
  return tabs([mode("The whole hand", false), mode("Nearest pages", true)]);
}

function switches(parameters, withRejected, downloads) {
  const option = (label, name, value, offset = 0) =>
    toggle(label, Boolean(parameters[name]), (on) => go("search", { ...parameters, offset, [name]: on && value }));
  return el(
    "div",
    { class: "switches" },
    option("Other volumes only", "other_volumes", true),
    option("One hit a volume", "one_per", "volume"),
    withRejected && option("Show unlikely and rejected hits", "rejected", true, parameters.offset),
    downloads,
  );
}

function severalHands(boxes, parameters) {
  if (!boxes) return null;
  const choice = (box, index) => {
    const href = address("search", { ...parameters, region: box.join(","), offset: 0 });
    return el("a", { class: "chip", href }, `Hand ${index + 1}`);
  };
  return el("p", { class: "links after" }, "This page may hold several hands. Search for one:", boxes.map(choice));
}

const isAgainst = (hit) => ["different", "unlikely"].includes(kindOf(hit));
const regionOf = (hit) => hit.hands.length > 1 && hit.region.join(",");

function hitRow(hit, parameters, searched, picture = strip(hit.id, { region: regionOf(hit) })) {
  const region = regionOf(hit);
  const pair = { a: parameters.page, region_a: parameters.region, b: hit.id, region_b: region, searched };
  const href = address("compare", pair);
  return el(
    "li",
    { class: `hit ${isAgainst(hit) ? "rejected" : ""}` },
    el("a", { href, tabindex: -1, "aria-hidden": "true" }, picture),
    el(
      "div",
      { class: "about" },
      el("h3", {}, el("span", { class: "rank" }, `${hit.rank}`), pageName(hit)),
      el("p", { class: "quiet facts" }, pageFacts(hit), region && " · one of several hands on the page"),
      credit(hit),
      el(
        "p",
        { class: "links" },
        el("a", { href }, "Compare"),
        el("a", { href: address("search", { page: hit.id, region }) }, "Search from here"),
        pageLinks(hit),
      ),
    ),
    el("div", { class: "finding" }, el("span", { class: "verdict pending" }, "Verifying…")),
  );
}

/** The picture of its `earlier` row is kept, so that it does not flicker. */
function withVerdict(earlier, hit, { searched, whole_hand: whole }, parameters) {
  const row = hitRow(hit, parameters, searched, earlier?.querySelector("img"));
  const words = !hit.duplicate && (hit.reason ?? hit.strength);
  const others = hit.via.length > 0 && count(hit.via.length, "other page");
  const link = el("a", { href: address("compare", { a: hit.via.at(-1), b: hit.id }) }, `Linked through ${others}`);
  fill(
    row.lastChild,
    verdictMark(hit),
    words && el("p", { class: "quiet small" }, capital(words)),
    others && el("p", { class: "quiet small" }, whole ? link : `With the help of ${others} in the hand`),
  );
  earlier?.replaceWith(row);
  return row;
}
