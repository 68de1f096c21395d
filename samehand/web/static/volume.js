// A volume as a strip of pages, coloured by hand.

import { address, get } from "./api.js";
import { el, fill } from "./dom.js";
import { paging, strip } from "./listing.js";
import { baseName, count, groupName } from "./words.js";

const LEAVES = 2000;
const MOST_RUNS_DRAWN = 200;

// Steps of the golden angle keep neighbouring hands far apart in hue.
const colour = (index) => `oklch(${index % 2 ? 72 : 58}% 0.11 ${(250 + index * 137.5) % 360})`;

export async function volumeView({ parameters, show, signal }) {
  const volume = await get("volume", { page: parameters.page, offset: parameters.offset, limit: LEAVES }, signal);
  const hands = [...new Set(volume.pages.map((page) => page.group).filter(Boolean))];
  const paint = (node, group) => {
    if (group) node.style.background = colour(hands.indexOf(group));
    return node;
  };
  const hand = (page) => (page.group ? groupName({ id: page.group, name: page.group_name }) : "In no group");
  const preview = el("figure", { class: "preview" });
  const point = (page) =>
    fill(preview, strip(page.id, { narrow: true }), el("figcaption", {}, el("b", {}, page.name), ` · ${hand(page)}`));
  const current = volume.pages.find((page) => page.id === parameters.page) ?? volume.pages[0];
  const leaves = volume.pages.map((page) => {
    const attributes = {
      href: address("search", { page: page.id }),
      "aria-label": `${page.name}: ${hand(page)}`,
      "aria-current": page === current && "true",
      tabindex: page === current ? 0 : -1,
    };
    return paint(el("a", { ...attributes, onpointerenter: () => point(page), onfocus: () => point(page) }), page.group);
  });
  const step = ({ key, target }) =>
    ({ ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling })[key]?.focus();

  const runs = []; // as in `samehand group`, a page in no group changes nothing
  for (const page of volume.pages.filter(({ group }) => group)) {
    if (runs.length && runs.at(-1)[0].group === page.group) runs.at(-1).push(page);
    else runs.push([page]);
  }
  const row = (run) => {
    const [first, last] = [run[0], run.at(-1)];
    return el(
      "tr",
      {},
      el(
        "td",
        {},
        paint(el("span", { class: "swatch" }), first.group),
        el("a", { href: address("writers", { group: first.group }) }, hand(first)),
      ),
      el("td", {}, first === last ? first.name : `${first.name} to ${last.name}`),
      el("td", {}, count(run.length, "page")),
    );
  };
  if (current) point(current);
  show(
    el(
      "header",
      { class: "heading" },
      el(
        "div",
        {},
        el("h1", {}, baseName(volume.volume)),
        el("p", { class: "quiet" }, `${count(volume.total, "page")} · ${count(hands.length, "hand")} grouped`),
      ),
    ),
    el(
      "nav",
      { class: "leaves", "aria-label": "Pages by hand. Arrow keys move along the volume.", onkeydown: step },
      leaves,
    ),
    paging(
      "volume",
      { ...parameters, offset: volume.offset },
      { step: LEAVES, next: volume.next_offset, total: volume.total },
    ),
    el(
      "div",
      { class: "volume" },
      preview,
      el(
        "section",
        {},
        el("h2", {}, "Where the hand changes"),
        !runs.length &&
          el(
            "p",
            { class: "quiet" },
            "None of these pages is in a group. See ",
            el("a", { href: address("writers") }, "Writers"),
            ".",
          ),
        el("table", {}, el("tbody", {}, runs.slice(0, MOST_RUNS_DRAWN).map(row))),
        runs.length > MOST_RUNS_DRAWN &&
          el("p", { class: "quiet" }, `The strip shows ${runs.length - MOST_RUNS_DRAWN} more changes.`),
      ),
    ),
  );
}
