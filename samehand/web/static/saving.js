// Taking results away: downloads and citations.

import { apiUrl, get, respond } from "./api.js";
import { button, dialog, el, notify, toggle } from "./dom.js";

/** Fetched first and then saved, so that a failure is a message and not a broken file. */
export async function save(path, parameters, body) {
  const posted = body && {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json" },
  };
  const response = await respond(apiUrl(path, parameters), posted);
  const download = response.headers.get("Content-Disposition")?.match(/filename="(.+)"/)?.[1] ?? true;
  const href = URL.createObjectURL(await response.blob());
  el("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const saveButton = (label, path, parameters, attributes) =>
  button(label, () => save(path, parameters), attributes);

export function showCitation({ text }) {
  const words = el("textarea", { class: "citation", readonly: true, rows: 9, "aria-label": "Citation" }, text);
  const submit = async () => {
    words.select();
    // A page that is served without TLS to another machine has no `clipboard`.
    await (navigator.clipboard?.writeText(text) ?? document.execCommand("copy"));
    notify("The citation is copied.");
  };
  dialog({ title: "Cite this", action: "Copy", submit }, words);
}

export const citeButton = (path, parameters, attributes) =>
  button("Cite", async () => showCitation(await get(path, parameters)), attributes);

const PLAIN = { class: "plain" };
const FORMATS = { csv: "Spreadsheet (CSV)", jsonl: "JSON Lines", iiif: "IIIF manifest" };
const VERDICTS = {
  same: "Same hand",
  inconclusive: "Inconclusive",
  duplicate: "Other scans of this sheet",
  different: "Rejected",
};

function exportHits(asked) {
  const chosen = new Set(["same", "inconclusive"]);
  const choose = (verdict) => (on) => chosen[on ? "add" : "delete"](verdict);
  const submit = (form) => {
    if (!chosen.size) throw new Error("Choose at least one verdict.");
    return save("exports/hits", { ...asked, verdict: [...chosen], format: form.get("format") });
  };
  const formats = Object.entries(FORMATS).map(([value, label]) => el("option", { value }, label));
  dialog(
    { title: "Export these hits", action: "Save", submit },
    Object.entries(VERDICTS).map(([verdict, label]) =>
      el("p", {}, toggle(label, chosen.has(verdict), choose(verdict))),
    ),
    el("label", { class: "field" }, "Format", el("select", { name: "format" }, formats)),
  );
}

/** `asked` holds the parameters of the search. */
export function hitDownloads(asked) {
  const search = { ...asked, all: false };
  return el(
    "span",
    { class: "links" },
    saveButton("Save a report", "reports/search", search, PLAIN),
    button("Export hits", () => exportHits(search), PLAIN),
    citeButton("citations/search", search, PLAIN),
  );
}

/** The hands of the pages that meet the conditions, or of the volume that a page is in. */
export const handDownloads = (where, group, page) =>
  el(
    "span",
    { class: "links" },
    saveButton("Save as TEI", "exports/hands", { where, volume_of: page, format: "tei" }, PLAIN),
    saveButton("Save as IIIF", "exports/hands", { where, volume_of: page, format: "iiif" }, PLAIN),
    group && citeButton(`citations/writers/${encodeURIComponent(group)}`, {}, PLAIN),
  );
