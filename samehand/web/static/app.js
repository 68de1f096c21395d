// Draws the view that the address names.

import { get, post, server } from "./api.js";
import { archiveView } from "./archive.js";
import { compareView } from "./compare.js";
import { el, fill, lineForm, notify, problem } from "./dom.js";
import { formsView } from "./forms.js";
import { searchView } from "./search.js";
import { volumeView } from "./volume.js";
import { count } from "./words.js";
import { writersView } from "./writers.js";

const VIEWS = {
  search: searchView,
  compare: compareView,
  forms: formsView,
  writers: writersView,
  volume: volumeView,
  archive: archiveView,
};
const main = document.getElementById("view");
let leaving = new AbortController();

async function draw() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [, path, query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  const name = Object.hasOwn(VIEWS, path) ? path : "search";
  const found = new URLSearchParams(query);
  const parameters = { ...Object.fromEntries(found), where: found.getAll("where") };
  for (const link of document.querySelectorAll(".masthead nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  document.title = `${name[0].toUpperCase()}${name.slice(1)} · samehand`;
  if (document.querySelector("#notice.error")) notify();
  const show = (...children) => {
    signal.throwIfAborted();
    fill(main, children);
    if (document.activeElement === document.body) main.focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  try {
    await VIEWS[name]({ parameters, show, signal });
  } catch (error) {
    if (!signal.aborted) show(problem(error), el("p", {}, el("a", { href: "#/search" }, "Start a new search")));
  }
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
  showHoldings(server.pages);
  addEventListener("holdings", (event) => showHoldings(event.detail));
  addEventListener("hashchange", draw);
  await draw();
}

// A file dropped where no view takes it must not replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
start();
