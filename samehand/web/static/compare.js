// Compare: two pages side by side, and the evidence for and against one hand.

import { address, apiUrl, get, go } from "./api.js";
import { acceptDrops, dropZone, leafPicker, sendQuery } from "./choosing.js";
import { el, fill, problem, waiting } from "./dom.js";
import { credit, shelf } from "./listing.js";
import { viewer } from "./viewer.js";
import { pageFacts, pageName, verdictHeading } from "./words.js";

export async function compareView(context) {
  const { parameters, show, signal } = context;
  const { a, b, region_a, region_b } = parameters;
  const pair = { a, b, region_a, region_b };
  const sides = await Promise.all(["a", "b"].map((side) => sidePanel(side, pair, signal)));
  const title = el("h1", { class: "unseen" }, "Compare");
  if (!a || !b) {
    const missing = a ? "b" : "a";
    acceptDrops(document.body, async (given) => go("compare", { ...pair, [missing]: await sendQuery(given) }), signal);
    const hrefOf = (page) => address("compare", { ...pair, [missing]: page.id });
    const pages = shelf("compare", context, `Or take page ${missing.toUpperCase()} from the archive`, hrefOf);
    return show(
      title,
      el(
        "div",
        { class: "pair" },
        sides.map((side) => side.node),
      ),
      pages,
    );
  }
  const [finding, evidence] = [
    el("section", { class: "ruling" }, waiting("Comparing…")),
    el("aside", { class: "evidence" }),
  ];
  const [basis, pages] = [
    el("section", { class: "basis" }),
    el(
      "div",
      { class: "pair" },
      sides.map((side) => side.node),
    ),
  ];
  // Single lines are too small side by side, and easier to judge one above the other.
  pages.classList.toggle(
    "stacked",
    sides.every(({ page }) => page.width > 2.5 * page.height),
  );
  show(title, finding, el("div", { class: "comparison" }, pages, evidence), basis);
  try {
    const record = await get("compare", pair, signal);
    fill(finding, ruling(record, pair));
    fill(evidence, shapes(record.shared, "shared", sides), shapes(record.apart, "apart", sides));
    fill(basis, grounds(record));
  } catch (error) {
    fill(finding, problem(error));
  }
}

async function sidePanel(side, pair, signal) {
  const [letter, regionName] = [side.toUpperCase(), `region_${side}`];
  const choose = (id) => go("compare", { ...pair, [side]: id, [regionName]: null });
  const take = async (given) => choose(await sendQuery(given));
  const node = el("section", { "aria-label": `Page ${letter}` });
  acceptDrops(node, take, signal);
  if (!pair[side]) {
    return {
      node: fill(node, dropZone({ title: `Page ${letter}`, advice: "Drop a scan here.", action: "Open" }, take)),
    };
  }
  const page = await get(`pages/${encodeURIComponent(pair[side])}`, {}, signal);
  const view = viewer(page, {
    region: pair[regionName],
    onRegion: (region) => go("compare", { ...pair, [regionName]: region }),
  });
  fill(
    node,
    el("h2", {}, el("span", { class: "rank" }, letter), pageName(page)),
    el("p", { class: "quiet facts" }, pageFacts(page)),
    leafPicker(page, choose),
    view.node,
    credit(page),
    el(
      "p",
      { class: "links" },
      el("a", { href: address("search", { page: page.id, region: pair[regionName] }) }, "Search from here"),
      el("a", { href: address("compare", { ...pair, [side]: null, [regionName]: null }) }, "Take another page"),
    ),
  );
  return { node, view, page };
}

const ruling = (record, pair) => [
  el("h2", { class: record.verdict }, verdictHeading(record)),
  el("p", {}, record.findings.join(" ")),
  el("a", { class: "button", href: apiUrl("reports/comparison", pair), download: true }, "Save a report"),
];

const KINDS = {
  shared: ["Shapes they share", "Point at a pair to find it on both pages. Press it to look closely."],
  apart: ["Shapes that set them apart", "Commoner on one page. Any two pages have a few, even in one hand."],
};

function shapes(list, kind, sides) {
  if (!list.length) return null;
  const [title, advice] = KINDS[kind];
  return [
    el("h3", {}, title),
    el("p", { class: "quiet small" }, advice),
    el(
      "ul",
      { class: "shapes" },
      list.map((shape) => el("li", {}, shapePair(shape, kind, sides))),
    ),
  ];
}

function shapePair(shape, kind, sides) {
  const halves = [shape.a, shape.b];
  const light = () => sides.forEach(({ view }, index) => view.light(halves[index].boxes, kind));
  const rest = () => {
    for (const { view } of sides) view.light();
    document.querySelector(".shape[aria-pressed=true]")?.dispatchEvent(new Event("hold"));
  };
  const press = () => {
    const held = node.ariaPressed !== "true";
    for (const other of document.querySelectorAll(".shape")) other.ariaPressed = String(held && other === node);
    sides.forEach(({ view }, index) =>
      held && halves[index].boxes.length ? view.approach(halves[index].boxes[0]) : view.fit(),
    );
    light();
  };
  const pictures = halves.map(({ picture, boxes }) =>
    el(
      "span",
      {},
      picture ? el("img", { src: picture, alt: "" }) : el("i", {}, "none"),
      el("small", {}, `${boxes.length}×`),
    ),
  );
  const label = `A shape found ${shape.a.boxes.length} times on A and ${shape.b.boxes.length} times on B`;
  const events = {
    onpointerenter: light,
    onfocus: light,
    onhold: light,
    onpointerleave: rest,
    onblur: rest,
    onclick: press,
  };
  const node = el(
    "button",
    { class: `shape ${kind}`, "aria-label": label, "aria-pressed": "false", ...events },
    pictures,
  );
  return node;
}

const grounds = (record) => [
  record.plot &&
    el(
      "figure",
      {},
      el("h3", {}, "Where this pair falls"),
      el("img", {
        src: record.plot,
        alt: "This pair's score among the scores of same-writer and different-writer pairs",
      }),
    ),
  el(
    "div",
    {},
    el("h3", {}, "Figures"),
    el(
      "dl",
      {},
      Object.entries(record.figures).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
    ),
  ),
  el(
    "div",
    {},
    el("h3", {}, "Limits"),
    el(
      "ul",
      { class: "limits" },
      record.limits.map((limit) => el("li", {}, limit)),
    ),
  ),
];
