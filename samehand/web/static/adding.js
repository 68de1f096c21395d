// Adding to the archive: scans, folders of them, and catalogues.

import { formOf, post, server } from "./api.js";
import { dialog, el, field, fill, guarded, notify, problem, waiting } from "./dom.js";
import { capital, count, figure } from "./words.js";

// One request's. Small ones show progress, and a server parses 1,000 parts at most.
const [BATCH_FILES, BATCH_BYTES] = [400, 64 * 2 ** 20];
const PROBLEMS = 100;

export const isCatalogue = (file) => /\.(csv|tsv|xlsx)$/i.test(file.name);

/** All the files become one job, which keeps the outcome of each. */
export async function addScans(files, options) {
  const batches = [];
  for (const file of files) {
    const last = batches.at(-1);
    const size = last?.reduce((sum, other) => sum + other.size, file.size);
    if (last?.length < BATCH_FILES && size < Math.min(BATCH_BYTES, server.largest_upload)) last.push(file);
    else batches.push([file]);
  }
  const warn = (event) => event.preventDefault();
  let [job, sent] = ["", 0];
  addEventListener("beforeunload", warn);
  try {
    for (const batch of batches) {
      notify(`Sending ${files.length > 1 ? `${figure(sent + 1)} of ${count(files.length, "file")}` : batch[0].name}…`);
      const form = formOf(
        "files",
        batch.filter((file) => file.size <= server.largest_upload),
      );
      for (const file of batch) if (file.size > server.largest_upload) form.append("too_large", file.name);
      for (const [name, value] of Object.entries({ ...options, job, more: true })) form.append(name, value);
      job = (await post("ingest", form)).id;
      sent += batch.length;
    }
    notify();
  } catch (error) {
    throw new Error(`${figure(sent)} of ${count(files.length, "file")} were sent. ${error.message}`);
  } finally {
    removeEventListener("beforeunload", warn);
    if (job) await post(`jobs/${job}/resume`);
  }
}

/** The files' names are their paths, from the folder that was given. */
export function folderDialog(files, started) {
  const tops = new Set(files.map((file) => file.name.split("/")[0]));
  const [top] = tops;
  const name = field("Name of the volume", { name: "volume", value: tops.size === 1 && top, maxlength: 200 });
  const choice = (value, label, advice) => {
    const radio = el("input", { type: "radio", name: "kind", value, required: true });
    return el("label", { class: "choice" }, radio, el("div", {}, label, el("p", { class: "quiet small" }, advice)));
  };
  const inside = (file) => (tops.size > 1 ? file : new File([file], file.name.slice(top.length + 1)));
  const submit = (form) => {
    const volume = form.get("kind") === "volume" ? form.get("volume").trim() : "";
    if (form.get("kind") === "volume" && !volume) throw new Error("Give the volume a name.");
    guarded(() => addScans(volume ? files.map(inside) : files, { volume, folders: true }).finally(started))();
  };
  dialog(
    { title: `Add ${count(files.length, "file")}`, action: "Add", submit },
    choice("loose", "They are loose sheets", "Each scan stands alone. A PDF is still a volume."),
    choice(
      "volume",
      "They are the leaves of a volume",
      "In the order of their names. Each folder inside is a volume of its own, and a name that is in use adds to that volume.",
    ),
    name,
  );
}

/** Shows how the catalogue is read, and lets its columns be corrected, before anything is changed. */
export function catalogueDialog(file, started) {
  const chosen = {};
  const [roles, findings] = [el("div", { class: "roles" }), el("div", { role: "status" })];
  const form = () => {
    const sent = formOf("file", [file]);
    for (const [role, column] of Object.entries(chosen)) sent.append("column", `${role}=${column}`);
    return sent;
  };
  let [record, asking] = [null, new AbortController()];

  function roleMenu([role, column]) {
    const option = (value, label) => el("option", { value, selected: value === (column ?? "") }, label);
    const onchange = (event) => {
      for (const other in chosen) if (chosen[other] && chosen[other] === event.target.value) delete chosen[other];
      chosen[role] = event.target.value;
      preview(role);
    };
    const menu = el(
      "select",
      { name: role, "aria-label": capital(role), onchange },
      option("", "None"),
      record.columns.map((each) => option(each, each)),
    );
    return el(
      "label",
      { class: "field" },
      capital(role),
      menu,
      el("span", { class: "small" }, record.examples[column]),
    );
  }

  async function preview(focused) {
    asking.abort();
    const { signal } = (asking = new AbortController());
    record = null;
    fill(findings, waiting("Matching its rows with the pages…"));
    try {
      record = await post("catalogue/preview", form(), signal);
      fill(roles, Object.entries(record.roles).map(roleMenu));
      roles.querySelector(`[name="${focused}"]`)?.focus();
      fill(findings, matching(record));
    } catch (error) {
      if (!signal.aborted) fill(findings, problem(error));
    }
  }

  const submit = async (answers) => {
    if (!record?.matched) throw new Error("No row is matched with a page yet, so there is nothing to apply.");
    await post("catalogue", form());
    if (record.roles.writer && answers.get("regroup")) await post("writers/regroup");
    started();
  };
  const regroup = el("input", { type: "checkbox", name: "regroup", checked: true });
  dialog(
    { title: file.name, action: "Apply", wide: true, submit },
    el(
      "p",
      { class: "quiet" },
      "These columns were recognised. Correct any that are wrong. The others can be filtered by.",
    ),
    roles,
    findings,
    el("label", { class: "toggle after" }, regroup, "If it names writers, group the pages again"),
  );
  preview();
}

function matching({ roles, rows, pages, matched, unmatched, ambiguous, doubts }) {
  if (!roles.file) return el("h3", {}, "Choose the column that says which file a row describes");
  const list = (title, sentences) => {
    const href = URL.createObjectURL(new Blob([sentences.join("\n")], { type: "text/plain" }));
    return el(
      "details",
      { open: true },
      el("summary", {}, `${title} (${figure(sentences.length)})`),
      el(
        "ul",
        { class: "rows small" },
        sentences.slice(0, PROBLEMS).map((sentence) => el("li", {}, sentence)),
      ),
      el("a", { class: "small", href, download: "samehand-catalogue-rows.txt" }, "Download this list"),
    );
  };
  const lists = {
    "Rows that match nothing": unmatched,
    "Rows that are ambiguous": ambiguous,
    "Doubtful values": doubts,
  };
  return [
    el("h3", {}, `Its ${count(rows, "row")} would describe ${figure(matched)} of ${count(pages, "page")}`),
    Object.entries(lists).map(([title, sentences]) => sentences.length > 0 && list(title, sentences)),
  ];
}
