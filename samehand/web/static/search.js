// Search: a query page beside the archive's pages that are most like it.

import { address, apiUrl, get, go } from "./api.js";
import { acceptDrops, dropZone, leafPicker, sendQuery } from "./choosing.js";
import { el, fill, problem, toggle, waiting } from "./dom.js";
import { credit, filters, paging, shelf, strip } from "./listing.js";
import { viewer } from "./viewer.js";
import { capital, count, outsideLink, pageFacts, pageName, verdictMark } from "./words.js";

const HITS = 20;

export async function searchView(context) {
  const { parameters, show, signal } = context;
  const take = async (given) => go("search", { page: await sendQuery(given) });
  acceptDrops(document.body, take, signal);
  if (!parameters.page) {
    const advice = "Drop or paste a scan anywhere on this page. It is compared with the archive, and not added to it.";
    return show(
      el("h1", { class: "unseen" }, "Search"),
      dropZone({ title: "Where else does this hand appear?", advice, action: "Open" }, take),
      shelf("search", context, "Or start from a page of the archive", (page) => address("search", { page: page.id })),
    );
  }
  const [query, results] = [
    el("section", { class: "query" }),
    el("section", { class: "results" }, waiting("Searching…")),
  ];
  show(el("div", { class: "search" }, query, results));
  const searching = search(results, context).catch((error) =>
    fill(results, filters("search", parameters), problem(error)),
  );
  fill(query, queryPanel(await get(`pages/${encodeURIComponent(parameters.page)}`, {}, signal), parameters));
  await searching;
}

function queryPanel(page, parameters) {
  const onRegion = (region) => go("search", { ...parameters, region, offset: 0 });
  const fields = Object.entries(page.fields).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  return [
    el("h1", {}, pageName(page)),
    el("p", { class: "quiet facts" }, pageFacts(page)),
    leafPicker(page, (id) => go("search", { ...parameters, page: id, region: null, offset: 0 })),
    viewer(page, { region: parameters.region, onRegion }).node,
    credit(page),
    el(
      "p",
      { class: "links" },
      pageLinks(page),
      el("a", { href: address("compare", { a: page.id, region_a: parameters.region }) }, "Compare with…"),
    ),
    fields.length > 0 && el("details", {}, el("summary", {}, "Catalogue entry"), el("dl", {}, fields)),
  ];
}

const pageLinks = (page) => [
  page.volume && el("a", { href: address("volume", { page: page.id }) }, "Volume"),
  page.group && el("a", { href: address("writers", { group: page.group }) }, "Writer"),
  outsideLink(page.link, "At the library"),
];

/** Show the ranking as soon as it is known, then fill the verdicts in. */
async function search(results, { parameters, signal }) {
  const { page, region, where, text, offset, other_volumes, one_per } = parameters;
  const asked = { page, region, where, text, offset, other_volumes, one_per, top: HITS, all: true };
  const ranking = await get("search", { ...asked, verify: "false", counts: true }, signal);
  const rows = new Map(ranking.hits.map((hit) => [hit.id, hitRow(hit, parameters)]));
  const list = el("ol", { class: "hits" }, [...rows.values()]);
  const answer = el("div", { class: "answer", role: "status" }, el("h2", {}, "Verifying the nearest pages…"));
  const change = (changes) => go("search", { ...parameters, offset: 0, ...changes });
  list.classList.toggle("with-rejected", Boolean(parameters.rejected));
  const showRejected = (on) => {
    list.classList.toggle("with-rejected", on);
    history.replaceState(null, "", address("search", { ...parameters, rejected: on }));
    parameters.rejected = on;
  };
  const switches = el(
    "div",
    { class: "switches" },
    toggle("Show rejected hits", Boolean(parameters.rejected), showRejected),
    toggle("Other volumes only", Boolean(other_volumes), (on) => change({ other_volumes: on })),
    toggle("One hit a volume", Boolean(one_per), (on) => change({ one_per: on && "volume" })),
    el("a", { href: apiUrl("reports/search", { ...asked, all: false }), download: true }, "Save a report"),
  );
  const specimen = el("figure", { class: "specimen" }, strip(page, { region }), el("figcaption", {}, "Query"));
  const pages = paging("search", parameters, { step: HITS, next: ranking.next_offset, total: ranking.total });
  fill(
    results,
    filters("search", parameters, ranking.counts),
    severalHands(ranking.hands, parameters),
    answer,
    switches,
    specimen,
    list,
    pages,
  );
  try {
    const record = await get("search", asked, signal);
    fill(
      list,
      record.hits.map((hit) => withVerdict(rows.get(hit.id) ?? hitRow(hit, parameters), hit)),
    );
    fill(answer, summary(record, parameters));
  } catch (error) {
    for (const hit of ranking.hits) withVerdict(rows.get(hit.id), hit);
    fill(answer, el("h2", {}, "These hits could not be verified"), problem(error));
  }
}

function severalHands(boxes, parameters) {
  if (!boxes) return null;
  const choice = (box, index) =>
    el(
      "a",
      { class: "chip", href: address("search", { ...parameters, region: box.join(","), offset: 0 }) },
      `Hand ${index + 1}`,
    );
  return el("p", { class: "links" }, "This page may hold several hands. Search for one:", boxes.map(choice));
}

function hitRow(hit, parameters) {
  const region = hit.hands.length > 1 && hit.region.join(",");
  const href = address("compare", { a: parameters.page, region_a: parameters.region, b: hit.id, region_b: region });
  return el(
    "li",
    { class: "hit" },
    el("a", { href, tabindex: -1, "aria-hidden": "true" }, strip(hit.id, { region })),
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

function withVerdict(row, hit) {
  const words = !hit.duplicate && (hit.reason ?? hit.strength);
  row.classList.toggle("rejected", hit.verdict === "different");
  fill(row.lastChild, verdictMark(hit), words && el("p", { class: "quiet small" }, capital(words)));
  return row;
}

function summary({ hits, total, next_offset: next }, { offset }) {
  const [same, open, rejected] = ["same", "inconclusive", "different"].map(
    (verdict) => hits.filter((hit) => hit.verdict === verdict).length,
  );
  const later = Number(offset) > 0;
  const unfinished = next != null && hits.at(-1).verdict === "same";
  const found = same
    ? `${unfinished ? "At least " : ""}${count(same, later ? "more page" : "page")} in this hand`
    : `No ${later ? "further " : ""}page in this hand was found`;
  const details = [
    `${count(total, "page")} searched`,
    `${hits.length} nearest verified`,
    open && `${open} inconclusive`,
    rejected && `${rejected} rejected`,
  ];
  return [el("h2", {}, found), el("p", { class: "quiet" }, details.filter(Boolean).join(" · "))];
}
