// Compare: a questioned page beside one or several known ones, and the evidence for and against one hand.

import { address, get, go } from "./api.js";
import { acceptDrops, dropZone, leafPicker, sendQuery } from "./choosing.js";
import { button, el, fill, problem, waiting } from "./dom.js";
import { basis, ruling, sampleTable, shapeLists } from "./evidence.js";
import { formsPanel } from "./forms.js";
import { credit, shelf } from "./listing.js";
import { viewer } from "./viewer.js";
import { pageFacts, pageName } from "./words.js";

const MAX_KNOWN = 50;

/** The samples that an address names: A, then the known ones. Each is `{id, region}`, and may lack its id as yet. */
function samplesOf({ a, region_a, b, region_b, known }) {
  const listed = known?.split(" ").map((each) => each.split("@")) ?? [[b, region_b]];
  return [[a, region_a], ...listed].map(([id, region]) => ({ id, region }));
}

/** The parameters of the API for these samples. `searched` is kept only by a pair. */
function parametersOf([first, ...rest], searched) {
  const questioned = { a: first.id, region_a: first.region };
  if (rest.length < 2) return { ...questioned, b: rest[0]?.id, region_b: rest[0]?.region, searched };
  return { ...questioned, known: rest.map(({ id, region }) => [id, region].filter(Boolean).join("@")) };
}

export async function compareView(context) {
  const { parameters, show, signal } = context;
  const samples = samplesOf(parameters);
  const several = samples.length > 2;

  /** The view's parameters with one sample replaced by any number. A crop alone keeps the search's caution. */
  function replaced(index, ...others) {
    const cropped = others.length === 1 && others[0].id === samples[index].id;
    const next = parametersOf(samples.toSpliced(index, 1, ...others), cropped && parameters.searched);
    return {
      ...next,
      known: next.known?.join(" "),
      shown: next.known && (index ? others.length && index : parameters.shown),
    };
  }
  const panels = await Promise.all(
    samples.map((sample, index) => {
      const label = index ? `B${several ? index : ""}` : "A";
      const onPoint = (at) => pointAt(index, at);
      return samplePanel(sample, label, (...others) => replaced(index, ...others), { onPoint, signal });
    }),
  );
  const missing = panels.findIndex(({ page }) => !page);
  const [known, tabs] = [el("div"), several && el("div", { class: "tabs" })];
  let shown;
  function turnTo(index) {
    if (shown === index) return;
    shown = index;
    const tab = (panel, at) =>
      at > 0 && button(panel.label, () => turnTo(at), { "aria-pressed": String(at === index), title: panel.title });
    if (several) fill(tabs, panels.map(tab));
    fill(known, panels[index].node, tabs);
  }
  turnTo(Math.max(1, Math.min(missing > 0 ? missing : Number(parameters.shown) || 1, samples.length - 1)));
  const title = el("h1", { class: "unseen" }, "Compare");
  const pages = el("div", { class: "pair" }, panels[0].node, known);
  let pointAt = () => {};
  if (missing >= 0) {
    acceptDrops(document.body, panels[missing].take, signal);
    const hrefOf = (page) => address("compare", replaced(missing, { id: page.id }));
    const choice = shelf("compare", context, `Or take page ${panels[missing].label} from the archive`, hrefOf);
    return show(title, pages, choice);
  }

  const finding = el("section", { class: "ruling" }, waiting("Comparing…"));
  const [table, shapes, grounds] = [el("div"), el("div"), el("section", { class: "basis" })];
  const aside = el("aside", { class: "evidence" }, shapes);
  const actions = (pointed) => [
    pointed && el("a", { href: address("forms", pointed) }, "Open larger"),
    button("Back to the shapes", () => (panels.forEach(({ view }) => view.light()), fill(aside, shapes)), {
      class: "plain",
    }),
  ];
  const forms = formsPanel({ signal, columns: 4, actions });
  pointAt = (index, at) => {
    fill(aside, forms.node);
    forms.point(panels[index], String(at), [panels[index ? 0 : shown]]);
  };
  // Single lines are too small side by side, and easier to judge one above the other.
  pages.classList.toggle(
    "stacked",
    panels.every(({ page }) => page.width > 2.5 * page.height),
  );
  show(title, finding, table, el("div", { class: "comparison" }, pages, aside), grounds);
  try {
    const asked = parametersOf(samples, parameters.searched);
    const record = await get("compare", asked, signal);
    const adding = address("compare", replaced(samples.length - 1, samples.at(-1), {}));
    fill(finding, ruling(record, asked, adding));
    fill(table, several && sampleTable(record, turnTo));
    fill(
      shapes,
      shapeLists(
        record,
        panels.map(({ view }) => view),
        turnTo,
      ),
    );
    fill(grounds, basis(record));
  } catch (error) {
    fill(finding, problem(error));
  }
}

/** `instead(...samples)` gives the view's parameters with those in place of this one. */
async function samplePanel({ id, region }, label, instead, { onPoint, signal }) {
  const node = el("section", { "aria-label": `Page ${label}` });
  const take = async (given) => {
    const parts = label !== "A" && Array.isArray(given) ? given.map((file) => [file]) : [given];
    if (parts.length > MAX_KNOWN) throw new Error(`Give up to ${MAX_KNOWN} known samples.`);
    const sent = [];
    for (const part of parts) sent.push({ id: await sendQuery(part, label) });
    go("compare", instead(...sent));
  };
  acceptDrops(node, take, signal);
  const remove = /\d/.test(label) && el("a", { href: address("compare", instead()) }, "Remove");
  // A page that has gone leaves its place open, so that the other samples and their crops are not lost with it.
  let gone;
  const page = id && (await get(`pages/${encodeURIComponent(id)}`, {}, signal).catch((error) => void (gone = error)));
  if (!page) {
    const advice = label === "A" ? "Drop the questioned scan here." : "Drop a scan here, or several by one writer.";
    const zone = dropZone({ title: `Page ${label}`, advice, action: "Open", multiple: label !== "A" }, take);
    return { label, take, node: fill(node, gone && problem(gone), zone, el("p", { class: "links" }, remove)) };
  }
  const view = viewer(page, { region, onPoint, onRegion: (box) => go("compare", instead({ id, region: box })) });
  fill(
    node,
    el("h2", {}, el("span", { class: "rank" }, label), pageName(page)),
    el("p", { class: "quiet facts" }, pageFacts(page)),
    leafPicker(page, (leaf) => go("compare", instead({ id: leaf }))),
    view.node,
    credit(page),
    el(
      "p",
      { class: "links" },
      el("a", { href: address("search", { page: id, region }) }, "Search from here"),
      el("a", { href: address("compare", instead({})) }, "Take another page"),
      remove,
    ),
  );
  return { id, label, title: pageName(page), node, view, page };
}
