// The ways to bring a page in: drop, paste, pick a file, or give an address.

import { formOf, post } from "./api.js";
import { button, el, guarded, lineForm, notify } from "./dom.js";

const isAddress = (text) => /^https?:\/\/\S+$/i.test(text);
const named = (file, name) => (name === file.name ? file : new File([file], name));

/** The files of a dropped entry, each named by its path. Hidden ones in a folder are left. */
async function filesIn(entry) {
  if (entry.isFile) return [named(await new Promise(entry.file.bind(entry)), entry.fullPath.slice(1))];
  const [reader, entries] = [entry.createReader(), []];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;) entries.push(...some);
  return (await Promise.all(entries.filter(({ name }) => !name.startsWith(".")).map(filesIn))).flat();
}

async function filesOf(data) {
  const entries = [...data.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.some((entry) => entry.isDirectory)
    ? (await Promise.all(entries.map(filesIn))).flat()
    : [...data.files];
}

/** Hand the files, or the address, that is dropped on `target` or pasted there to `take`. */
export function acceptDrops(target, take, signal) {
  const receive = guarded(async (event) => {
    const data = event.dataTransfer ?? event.clipboardData;
    const text = data.getData("text/plain").trim();
    document.querySelector(".dragging")?.classList.remove("dragging");
    if (!data.files.length && (!isAddress(text) || event.target.closest?.("input"))) return;
    event.preventDefault();
    event.stopPropagation();
    await take(data.files.length ? await filesOf(data) : text);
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
  if (!typed && given.length !== 1) throw new Error("Drop one scan at a time. Folders are added in the Archive view.");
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

/** A button, and the hidden input that it opens. */
export function filePicker(label, take, { primary, ...attributes } = {}) {
  const picked = guarded(async () => {
    const files = [...picker.files].map((file) => named(file, file.webkitRelativePath || file.name));
    picker.value = "";
    if (files.length) await take(files.filter((file) => !file.name.includes("/.")));
  });
  const picker = el("input", { type: "file", hidden: true, ...attributes, onchange: picked });
  return [button(label, () => picker.click(), { class: primary && "primary" }), picker];
}

export function dropZone({ title, advice, action, multiple = false }, take, ...more) {
  return el(
    "div",
    { class: "drop" },
    el("h2", {}, title),
    el("p", { class: "quiet" }, advice),
    el(
      "div",
      { class: "buttons" },
      filePicker(multiple ? "Choose files" : "Choose a file", take, { multiple, primary: true }),
      multiple && filePicker("Choose a folder", take, { webkitdirectory: true }),
    ),
    more,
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
    `Page ${page.leaves.findIndex((leaf) => leaf.id === page.id) + 1} of ${page.leaves.length}`,
    el("select", { onchange: (event) => choose(event.target.value) }, options),
  );
}
