// A volume as a strip of leaves, coloured by hand.

import { address, get } from "./api.js";
import { el, fill } from "./dom.js";
import { heading, paging, strip } from "./listing.js";
import { handDownloads, saveButton } from "./saving.js";
import { baseName, capital, count, groupName } from "./words.js";

const LEAVES = 2000;
const NO_GROUP = { indexed: "In no group", skipped: "No handwriting", failed: "Could not be read" };

// Steps of the golden angle keep neighbouring hands far apart in hue.
const colour = (index) => `oklch(${index % 2 ? 72 : 58}% 0.11 ${(250 + index * 137.5) % 360})`;

export async function volumeView({ parameters, show, signal }) {
  const volume = await get("volume", { page: parameters.page, offset: parameters.offset, limit: LEAVES }, signal);
  const names = new Map();
  for (const { group, writer } of volume.runs) if (group) names.set(group, names.get(group) ?? writer);
  const hands = [...names.keys()];
  const hand = ({ group, status }) => (group ? groupName({ id: group, name: names.get(group) }) : NO_GROUP[status]);
  const paint = (node, { group, status }) => {
    if (group) node.style.background = colour(hands.indexOf(group));
    node.classList.toggle("unwritten", status !== "indexed");
    return node;
  };
  const preview = el("figure", { class: "preview" });
  const point = (leaf) =>
    fill(
      preview,
      leaf.status === "indexed"
        ? strip(leaf.id, { narrow: true })
        : el("p", { class: "strip" }, capital(leaf.reason ?? hand(leaf))),
      el("figcaption", {}, el("b", {}, leaf.name), ` · ${hand(leaf)}`),
    );
  const current = volume.pages.find((leaf) => leaf.id === parameters.page) ?? volume.pages[0];
  const leaves = volume.pages.map((leaf) => {
    const attributes = {
      href: leaf.status === "indexed" && address("search", { page: leaf.id }),
      "aria-label": `${leaf.name}: ${hand(leaf)}`,
      "aria-current": leaf === current && "true",
      tabindex: leaf === current ? 0 : -1,
    };
    return paint(el("a", { ...attributes, onpointerenter: () => point(leaf), onfocus: () => point(leaf) }), leaf);
  });
  const step = ({ key, target }) =>
    ({ ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling })[key]?.focus();
  const row = (run) => {
    const name = run.group ? el("a", { href: address("writers", { group: run.group }) }, hand(run)) : hand(run);
    return el(
      "li",
      { class: !run.group && "quiet" },
      el("span", {}, paint(el("span", { class: "swatch" }), run), name),
      el("span", {}, run.pages > 1 ? `${run.first} to ${run.last}` : run.first),
      el("span", { class: "quiet" }, count(run.pages, "page")),
    );
  };
  if (current) point(current);
  const { offset, next_offset: next, total } = volume;
  show(
    heading(
      baseName(volume.volume),
      `${count(total, "page")} · ${count(hands.length, "hand")} grouped`,
      handDownloads([], null, parameters.page),
      el(
        "span",
        { class: "links" },
        saveButton("Download the leaves", "lists/volume", { page: parameters.page }, { class: "plain" }),
      ),
    ),
    el(
      "nav",
      { class: "leaves", "aria-label": "Pages by hand. Arrow keys move along the volume.", onkeydown: step },
      leaves,
    ),
    paging("volume", { ...parameters, offset }, { step: LEAVES, next, total }),
    el(
      "div",
      { class: "volume" },
      preview,
      el("section", {}, el("h2", {}, "Where the hand changes"), el("ol", { class: "rows runs" }, volume.runs.map(row))),
    ),
  );
}
