// Letter forms: point at a shape, and see it beside its nearest forms on other pages and in other hands.

import { address, get } from "./api.js";
import { button, el, fill, problem, toggle, waiting } from "./dom.js";
import { credit } from "./listing.js";
import { saveButton } from "./saving.js";
import { viewer } from "./viewer.js";
import { count, pageFacts, pageName } from "./words.js";

const ROWS = { page: "On this page", other: "On the other page", writer: "Writer’s other pages", rival: "Rival hand" };
const formAddress = (page, box) => address("forms", { page, at: box.join(",") });
const picture = (form) => el("img", { src: form.picture, alt: "" });

export async function formsView({ parameters, show, signal }) {
  const page = await get(`pages/${encodeURIComponent(parameters.page)}`, {}, signal);
  const other = parameters.other?.split(" ") ?? [];
  const remember = (at) => history.replaceState(history.state, "", address("forms", { ...parameters, at }));
  const panel = formsPanel({ signal, columns: 10, onFound: remember });
  const pointAt = (at) =>
    at &&
    panel.point(
      { id: page.id, view },
      String(at),
      other.map((id) => ({ id })),
    );
  const view = viewer(page, { onPoint: pointAt, onRegion: pointAt, boxLabel: "Box a shape" });
  fill(panel.node, el("p", { class: "waiting" }, "Press a letter on the page, or drag a box round a joined shape."));
  show(
    el(
      "div",
      { class: "letter-forms" },
      el(
        "section",
        {},
        el("h1", {}, pageName(page)),
        el("p", { class: "quiet facts" }, pageFacts(page)),
        view.node,
        credit(page),
        el("p", { class: "links" }, el("a", { href: address("search", { page: page.id }) }, "Search from here")),
      ),
      panel.node,
    ),
  );
  const found = await pointAt(parameters.at);
  if (found) view.approach(found.form.box);
}

/** `point(page, at, others)` fills the panel. Each page is `{id, view}`, with a view if it is on the screen. */
export function formsPanel({ signal, columns, onFound, actions = () => null }) {
  const node = el("section", { class: "nearest", "aria-label": "Nearest forms" });
  const rivals = new Map(); // by page: they are sought once, and stay the same from letter to letter
  let [asking, ink] = [new AbortController(), false];

  async function point(page, at, others, choices) {
    asking.abort();
    const own = (asking = new AbortController());
    const other = others.map(({ id }) => id);
    const asked = { page: page.id, at, other, rival: rivals.get(page.id), count: columns, scans: ink && "false" };
    if (!node.querySelector(".forms")) fill(node, waiting("Looking for this shape…"));
    node.ariaBusy = "true";
    try {
      const record = await get("forms", asked, AbortSignal.any([signal, own.signal]));
      const box = record.form.box.join(",");
      const hands = record.rows.filter((row) => row.kind === "rival").map((row) => row.example);
      rivals.set(page.id, hands);
      onFound?.(box);
      const offered = choices ?? record.choices;
      const again = (place, kept) => point(page, place, others, kept);
      const redraw = (on) => ((ink = on), again(at, offered));
      fill(
        node,
        el(
          "header",
          {},
          el("figure", {}, picture(record.form)),
          el("h2", {}, "Nearest forms"),
          choiceOf(offered, at, again),
        ),
        rowsOf(record, [page, ...others]),
        el("p", { class: "quiet small" }, `Likeness runs from 0 to 1. ${record.caution}`),
        el(
          "p",
          { class: "links" },
          toggle("Traced ink", ink, redraw),
          saveButton("Save as a plate", "reports/forms", { ...asked, rival: hands }, { class: "plain" }),
          actions({ page: page.id, at: box, other: other.join(" ") }),
        ),
      );
      node.firstChild.scrollIntoView({ block: "nearest" });
      return record;
    } catch (error) {
      if (error.name !== "AbortError") fill(node, problem(error), actions());
    } finally {
      if (own === asking) node.ariaBusy = null;
    }
  }
  return { node, point };
}

/** The shorter and longer shapes at the point. */
function choiceOf(choices, at, again) {
  if (choices.length < 2) return null;
  const chosen = choices.find((form) => form.box.join(",") === at) ?? choices[0];
  const choice = (form, index) =>
    button(picture(form), () => again(form.box.join(","), choices), {
      "aria-label": `Shape ${index + 1} at this point`,
      "aria-pressed": String(form === chosen),
    });
  return el("div", { class: "choices" }, choices.map(choice));
}

/** The first rows are those of `pages`, in order. Their forms are marked there. */
function rowsOf({ form: asked, rows }, pages) {
  const mark = (only) =>
    pages.forEach(({ view }, index) => {
      const boxes = rows[index].forms.filter((form) => !only || form === only).map((form) => form.box);
      view?.light(index ? boxes : [asked.box, ...boxes], index ? "found" : "asked");
    });
  mark();
  return rows.map((row, index) => {
    const shown = pages[index];
    const tile = (form) => {
      const label = `${form.name}: likeness ${form.likeness.toFixed(2)}`;
      const content = [picture(form), el("small", {}, form.likeness.toFixed(2))];
      const attributes = { class: "form", title: label, "aria-label": label };
      if (!shown?.view) return el("a", { ...attributes, href: formAddress(shown?.id ?? form.id, form.box) }, content);
      const events = { onpointerenter: () => mark(form), onpointerleave: () => mark() };
      return button(content, () => shown.view.approach(form.box), { ...attributes, ...events });
    };
    const linked = !shown && row.group;
    const name = linked ? el("a", { href: address("writers", { group: row.group }) }, row.name) : row.name;
    const pagesRead = !shown && ` · from ${count(row.pages.length, "page")}`;
    return [
      el("h3", { class: row.kind }, ROWS[row.kind], index > 0 && el("small", {}, name, pagesRead)),
      el("div", { class: "forms" }, row.forms.length ? row.forms.map(tile) : "None"),
    ];
  });
}

/** The forms that a writer makes often and others seldom. Each leads to its nearest forms. */
export function typicalForms(group, signal) {
  const node = el("div", { class: "forms typical" });
  const tile = (form) =>
    el(
      "a",
      { class: "form", href: formAddress(form.id, form.box), title: form.name, "aria-label": `A form on ${form.name}` },
      picture(form),
    );
  get(`writers/${encodeURIComponent(group)}/forms`, {}, signal).then(
    ({ forms }) => fill(node, forms.map(tile)),
    (error) => fill(node, problem(error)),
  );
  return node;
}
