// The parts of a comparison's record: its verdict, its samples, its shapes and what it rests on.

import { button, dialog, el, field } from "./dom.js";
import { save, showCitation } from "./saving.js";

const typed = {}; // the report's fields, kept for the next report

function askForReport(asked) {
  const submit = (form) => save("reports/comparison", asked, Object.assign(typed, Object.fromEntries(form)));
  dialog(
    { title: "Save a report", action: "Save", submit },
    el("p", { class: "quiet" }, "One file, to print and sign. Any field can be left for the pen."),
    field("Case", { name: "case", value: typed.case, maxlength: 500 }),
    field("Examiner", { name: "examiner", value: typed.examiner, maxlength: 500 }),
    el("label", { class: "field" }, "Notes", el("textarea", { name: "notes", rows: 5 }, typed.notes)),
  );
}

export function ruling(record, asked, adding) {
  const poor = record.samples.filter(({ flaw }) => flaw);
  return [
    el("h2", { class: record.verdict }, record.heading),
    el(
      "div",
      {},
      el("p", {}, record.findings.join(" ")),
      poor.map(({ label, flaw }) => el("p", { class: "quiet small" }, `The scan of ${label} is poor: ${flaw}.`)),
    ),
    el(
      "div",
      { class: "line" },
      el("a", { class: "button", href: adding }, "Add a known sample"),
      button("Cite", () => showCitation(record.citation)),
      button("Save a report", () => askForReport(asked)),
    ),
  ];
}

export function sampleTable({ samples }, turnTo) {
  const row = (sample, index) =>
    el(
      "tr",
      { class: !sample.used && "quiet" },
      el(
        "td",
        {},
        el("span", { class: "rank" }, sample.label),
        button(sample.name, () => turnTo(index + 1), { class: "plain" }),
      ),
      el("td", { class: sample.verdict }, sample.finding),
      el("td", {}, sample.note ?? sample.writing),
    );
  const head = ["Known sample", "By itself (log₁₀ ratio)", ""].map((name) => el("th", {}, name));
  return el("table", { class: "samples" }, el("tr", {}, head), samples.slice(1).map(row));
}

/** `views` are those of the samples, in order. */
export const shapeLists = (record, views, turnTo) => [
  record.shape_kinds.map(({ kind, title, note }) => [
    el("h3", {}, title),
    el("p", { class: "quiet small" }, note),
    el(
      "ul",
      { class: "shapes" },
      record[kind].map((shape) => el("li", {}, shapePair(shape, kind, views, turnTo))),
    ),
  ]),
  record.shape_kinds.length > 0 && el("p", { class: "quiet small" }, record.shapes_counted),
  el("p", { class: "small" }, "Press any letter on a page to see its nearest forms on the other, and in rival hands."),
];

function shapePair({ a, b }, kind, views, turnTo) {
  const light = () => {
    turnTo(b.sample);
    for (const { sample, boxes } of [a, b]) views[sample].light(boxes, kind);
  };
  const rest = () => {
    for (const view of views) view.light();
    document.querySelector(".shape[aria-pressed=true]")?.dispatchEvent(new Event("hold"));
  };
  const press = () => {
    const held = node.ariaPressed !== "true";
    for (const other of document.querySelectorAll(".shape")) other.ariaPressed = String(held && other === node);
    for (const { sample, boxes } of [a, b])
      held && boxes.length ? views[sample].approach(boxes[0]) : views[sample].fit();
    light();
  };
  const half = ({ picture, nearest, count }) =>
    el(
      "span",
      {},
      el("img", { src: picture ?? nearest, class: !count && "absent", alt: "" }),
      el("small", {}, `${count}×`),
    );
  const label = `A shape found ${a.count} times on A and ${b.count} times on B`;
  const events = { onpointerenter: light, onfocus: light, onhold: light, onpointerleave: rest, onblur: rest };
  const attributes = { class: `shape ${kind}`, "aria-label": label, "aria-pressed": "false", onclick: press };
  const node = el("button", { ...attributes, ...events }, half(a), half(b));
  return node;
}

const list = (items) =>
  el(
    "ul",
    { class: "limits" },
    items.map((item) => el("li", {}, item)),
  );

export const basis = (record) => [
  record.plot &&
    el(
      "figure",
      {},
      el("h3", {}, "Where this comparison falls"),
      el("img", { src: record.plot, alt: "This comparison among pairs by one writer and by two" }),
      el("figcaption", { class: "quiet small" }, record.plot_caption),
    ),
  el(
    "div",
    {},
    el("h3", {}, "What is weighed"),
    list(record.hypotheses),
    el(
      "dl",
      {},
      Object.entries(record.figures).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]),
    ),
  ),
  el("div", {}, el("h3", {}, "Limits"), list(record.limits)),
];
