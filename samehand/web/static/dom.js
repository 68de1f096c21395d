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

/** A handler that takes no second press until it has ended, so that one press is one action. */
export function single(handler) {
  let busy = false;
  return guarded(async (event) => {
    if (busy) return;
    const control = event?.currentTarget;
    busy = true;
    control?.setAttribute?.("aria-busy", "true");
    try {
      await handler(event);
    } finally {
      busy = false;
      control?.removeAttribute?.("aria-busy");
    }
  });
}

export const button = (label, handler, attributes = {}) =>
  el("button", { type: "button", ...attributes, onclick: single(handler) }, label);

/** For what changes the archive. The second click of a double one may fall on what the first has put there. */
export const actionButton = (label, handler, attributes) =>
  button(label, (event) => event.detail < 2 && handler(event), attributes);

/**
 * A modal form. `submit` receives its FormData, and the dialog closes when that succeeds.
 * Without an `action` it has no button to submit it.
 */
export function dialog({ title, action, wide = false, submit }, ...content) {
  const trouble = el("div");
  const onsubmit = single(async () => {
    try {
      await submit?.(new FormData(form));
      node.close();
    } catch (error) {
      fill(trouble, problem(error));
    }
  });
  const cancel = button(action ? "Cancel" : "Close", () => node.close());
  const buttons = el("footer", {}, cancel, action && el("button", { class: "primary" }, action));
  const form = el("form", { onsubmit }, el("h2", {}, title), content, trouble, buttons);
  const node = el("dialog", { class: wide && "wide", "aria-label": title, onclose: () => node.remove() }, form);
  document.body.append(node);
  node.showModal();
  return node;
}

export const field = (label, attributes) =>
  el("label", { class: "field" }, label, el("input", { type: "text", ...attributes }));

export function toggle(label, checked, handler) {
  const onchange = guarded((event) => handler(event.target.checked));
  return el("label", { class: "toggle" }, el("input", { type: "checkbox", role: "switch", checked, onchange }), label);
}

/** A text box and its button. It is no `form`, since it may stand in a dialog's. */
export function lineForm({ label, action, ...input }, handler) {
  const submit = single(() => box.reportValidity() && handler(box.value.trim()));
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    submit();
  };
  const box = el("input", { type: "text", "aria-label": label, placeholder: label, ...input, onkeydown });
  return el("div", { class: "line" }, box, el("button", { type: "button", onclick: submit }, action));
}

export const waiting = (text) => el("p", { class: "waiting", role: "status" }, text);
export const problem = (error) => el("p", { class: "problem", role: "alert" }, error.message);
