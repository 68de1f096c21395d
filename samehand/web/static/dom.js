// Building elements. Strings only ever become text nodes, so file names and catalogue text stay text.

const SVG = "http://www.w3.org/2000/svg";

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS(SVG, tag), attributes, children);

/** Replace a node's children. Lists are flattened, and empty values left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

let noticeTimer;

/** A passing message. Errors stay until they are dismissed or the view changes. */
export function notify(message, { error = false, action } = {}) {
  const notice = document.getElementById("notice");
  clearTimeout(noticeTimer);
  notice.className = error ? "error" : "";
  const close = el("button", { class: "plain", "aria-label": "Dismiss", onclick: () => notify() }, "×");
  fill(notice, message && [el("span", {}, message), action, close]);
  if (message && !error) noticeTimer = setTimeout(notify, 12000);
}

/** An event handler whose failures are shown to the user. */
export const guarded = (handler) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  try {
    await handler(event);
  } catch (error) {
    if (error.name !== "AbortError") notify(error.message, { error: true });
  }
};

export const button = (label, handler, attributes = {}) =>
  el("button", { type: "button", ...attributes, onclick: guarded(handler) }, label);

export function toggle(label, checked, handler) {
  const onchange = guarded((event) => handler(event.target.checked));
  return el("label", { class: "toggle" }, el("input", { type: "checkbox", role: "switch", checked, onchange }), label);
}

/** A one-line form: a text box and its button. */
export function lineForm({ label, action, ...input }, handler) {
  const box = el("input", { type: "text", "aria-label": label, placeholder: label, ...input });
  return el(
    "form",
    { class: "line", onsubmit: guarded(() => handler(box.value.trim())) },
    box,
    el("button", {}, action),
  );
}

export const waiting = (text) => el("p", { class: "waiting", role: "status" }, text);
export const problem = (error) => el("p", { class: "problem", role: "alert" }, error.message);
