// The ways to bring a page in: drop, paste, pick a file, or give an address.

import { formOf, post } from "./api.js";
import { button, el, guarded, lineForm, notify } from "./dom.js";

const isAddress = (text) => /^https?:\/\/\S+$/i.test(text);

/** Hand the files, or the address, that is dropped on `target` or pasted there to `take`. */
export function acceptDrops(target, take, signal) {
  const receive = guarded(async (event) => {
    const data = event.dataTransfer ?? event.clipboardData;
    const text = data.getData("text/plain").trim();
    document.querySelector(".dragging")?.classList.remove("dragging");
    if (!data.files.length && (!isAddress(text) || event.target.closest?.("input"))) return;
    event.preventDefault();
    event.stopPropagation();
    await take(data.files.length ? [...data.files] : text);
  });
  target.addEventListener("drop", receive, { signal });
  target.addEventListener("paste", receive, { signal });
  target.addEventListener("dragover", () => target.classList.add("dragging"), { signal });
  target.addEventListener("dragleave", () => target.classList.remove("dragging"), { signal });
}

const sending = new Map();

/** Send files or an address as a query, and give its id. It replaces any that is still on its way to the same `slot`. */
export async function sendQuery(given, slot = "") {
  const typed = typeof given === "string";
  if (!typed && given.length > 1) throw new Error("Drop one scan at a time.");
  sending.get(slot)?.abort();
  const { signal } = sending.set(slot, new AbortController()).get(slot);
  notify(`Reading ${typed ? given : given[0].name}…`);
  const query = await post(
    ...(typed ? ["queries/address", { url: given }] : ["queries", formOf("file", given)]),
    signal,
  );
  notify();
  return query.id;
}

export function dropZone({ title, advice, action, multiple = false }, take) {
  const picked = guarded(async () => {
    const files = [...picker.files];
    picker.value = "";
    if (files.length) await take(files);
  });
  const picker = el("input", { type: "file", hidden: true, multiple, onchange: picked });
  return el(
    "div",
    { class: "drop" },
    el("h2", {}, title),
    el("p", { class: "quiet" }, advice),
    button(multiple ? "Choose files" : "Choose a file", () => picker.click(), { class: "primary" }),
    picker,
    lineForm({ label: "IIIF manifest, canvas or image address", action, type: "url", required: true }, take),
  );
}

/** For a query of several pages, such as a manifest: a list to pick one from. */
export function leafPicker(page, choose) {
  if (!(page.leaves?.length > 1)) return null;
  const options = page.leaves.map((leaf) =>
    el("option", { value: leaf.id, selected: leaf.id === page.id }, leaf.label),
  );
  return el(
    "label",
    { class: "line" },
    "Page",
    el("select", { onchange: (event) => choose(event.target.value) }, options),
  );
}
