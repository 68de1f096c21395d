// Draws the view that the address names.

import { get, post, server } from "./api.js";
import { archiveView } from "./archive.js";
import { compareView } from "./compare.js";
import { el, fill, lineForm, notify, problem } from "./dom.js";
import { formsView } from "./forms.js";
import { pagesView } from "./pages.js";
import { reviewView } from "./review.js";
import { searchView } from "./search.js";
import { volumeView } from "./volume.js";
import { capital, count } from "./words.js";
import { writerView } from "./writer.js";
import { historyView, mergesView, ungroupedView, writersView } from "./writers.js";

// Each view, and the part of the menu that it lies under.
const VIEWS = {
  search: [searchView, "search"],
  compare: [compareView, "compare"],
  forms: [formsView, "compare"],
  writers: [(context) => (context.parameters.group ? writerView : writersView)(context), "writers"],
  review: [reviewView, "writers"],
  merges: [mergesView, "writers"],
  ungrouped: [ungroupedView, "writers"],
  history: [historyView, "writers"],
  pages: [pagesView, "pages"],
  volume: [volumeView, "pages"],
  archive: [archiveView, "archive"],
};
const main = document.getElementById("view");
const scrolled = new Map(); // by entry of the browser's history
let leaving = new AbortController();
let shown = {};

/** Back, and drawing again, return to where the window was. Paging or narrowing a list keeps that list in sight. */
function placeToShow(subject) {
  scrolled.set(shown.entry, scrollY);
  const list = subject === shown.subject && main.querySelector(".shelf");
  if (!history.state) history.replaceState(Math.random(), "");
  shown = { entry: history.state, subject };
  return scrolled.get(shown.entry) ?? (list ? scrollY + Math.min(0, list.getBoundingClientRect().top) : 0);
}

/** A view fills in bit by bit, so the place is taken again as it grows, until the user moves. */
function scrollBack(place, signal) {
  const growing = new ResizeObserver(() => scrollTo(0, place));
  scrollTo(0, place);
  if (place) growing.observe(main);
  signal.addEventListener("abort", () => growing.disconnect());
  for (const type of ["wheel", "pointerdown", "keydown"])
    addEventListener(type, () => growing.disconnect(), { signal });
}

async function draw() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [, path, query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  const name = Object.hasOwn(VIEWS, path) ? path : "search";
  const [view, part] = VIEWS[name];
  const found = new URLSearchParams(query);
  const parameters = { ...Object.fromEntries(found), where: found.getAll("where") };
  const place = placeToShow([name, ...["page", "group", "a", "b"].map((key) => parameters[key])].join());
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#/${part}` ? "page" : null;
  }
  document.title = `${capital(name)} · samehand`;
  if (document.querySelector("#notice.error")) notify();
  for (const open of document.querySelectorAll("dialog")) open.close();
  get("session", {}, signal).then(
    ({ pages }) => showHoldings(pages),
    () => {},
  );
  const show = (...children) => {
    signal.throwIfAborted();
    fill(main, children);
    if (document.activeElement === document.body) main.focus({ preventScroll: true });
    scrollBack(place, signal);
  };
  try {
    await view({ parameters, show, signal });
  } catch (error) {
    if (!signal.aborted) show(problem(error), el("p", {}, el("a", { href: `#/${part}` }, `Back to ${capital(part)}`)));
  }
}

function closeMenu({ type, key, target }) {
  const menu = document.querySelector(".facet[open]");
  if (!menu || (type === "click" ? menu.contains(target) : key !== "Escape")) return;
  menu.open = false;
  if (key) menu.firstChild.focus();
}

function askForToken() {
  const form = lineForm({ label: "Access token", action: "Open", type: "password" }, async (token) => {
    await post("session", { token });
    await start();
  });
  const advice = el("p", {}, "Whoever runs this server can give you its access token.");
  fill(main, el("section", { class: "narrow" }, el("h1", {}, "This archive is private"), advice, form));
}

function showHoldings(pages) {
  document.getElementById("holdings").textContent = count(pages, "page") + (server.read_only ? " · read-only" : "");
}

async function start() {
  try {
    Object.assign(server, await get("session"));
  } catch (error) {
    return error.status === 401 ? askForToken() : fill(main, problem(error));
  }
  addEventListener("holdings", (event) => showHoldings(event.detail));
  addEventListener("hashchange", draw);
  await draw();
}

// A file dropped where no view takes it must not replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
for (const type of ["click", "keydown"]) addEventListener(type, closeMenu);
history.scrollRestoration = "manual";
start();
