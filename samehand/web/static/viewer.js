// A page that can be zoomed, moved and marked. Everything in it is in the page's own pixels.

import { pictureUrl } from "./api.js";
import { button, el, fill, guarded, svg } from "./dom.js";
import { pageName } from "./words.js";

const MAX_ZOOM = 16;
const SMALLEST_BOX = 12; // screen pixels; anything less was a click
const MARK_GAP = 4; // screen pixels
const DOUBLE_CLICK_MS = 250;
const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rectangle = ([x, y, width, height], attributes) => svg("rect", { x, y, width, height, ...attributes });

/** `onRegion` receives "x,y,w,h", or null for the whole page. `onPoint` receives the [x, y] of a click. */
export function viewer(page, { region, onRegion, onPoint, boxLabel = "Box a passage" } = {}) {
  const { width, height } = page;
  const scan = svg("image", { href: pictureUrl(page.id, "image"), width, height, preserveAspectRatio: "none" });
  const ink = svg("image", { width, height, preserveAspectRatio: "none" });
  const [frame, marks] = [svg("g"), svg("g")];
  const label = `${pageName(page)}. Plus and minus zoom, arrow keys move.`;
  const canvas = svg(
    "svg",
    { class: "canvas", tabindex: 0, role: "img", "aria-label": label },
    scan,
    ink,
    frame,
    marks,
  );
  canvas.style.aspectRatio = `${width} / ${height}`;
  let [zoom, x, y] = [1, 0, 0];
  let boxing = false;

  function look(newZoom, newX, newY) {
    zoom = newZoom;
    x = clamp(newX, 0, width - width / zoom);
    y = clamp(newY, 0, height - height / zoom);
    canvas.setAttribute("viewBox", `${x} ${y} ${width / zoom} ${height / zoom}`);
    canvas.classList.toggle("zoomed", zoom > 1);
    if (zoom > 1.6) scan.setAttribute("href", pictureUrl(page.id, "image", { large: true }));
  }

  const middle = () => ({ x: x + width / zoom / 2, y: y + height / zoom / 2 });
  const point = (at) => onPoint?.([Math.round(clamp(at.x, 0, width - 1)), Math.round(clamp(at.y, 0, height - 1))]);

  function zoomBy(factor, about = middle()) {
    const next = clamp(zoom * factor, 1, MAX_ZOOM);
    look(next, about.x - ((about.x - x) * zoom) / next, about.y - ((about.y - y) * zoom) / next);
  }

  function drawFrame(box) {
    const hole = box && `M${box[0]} ${box[1]}h${box[2]}v${box[3]}h${-box[2]}z`;
    fill(
      frame,
      box && [
        svg("path", { class: "shade", d: `M0 0H${width}V${height}H0z${hole}` }),
        rectangle(box, { class: "box" }),
      ],
    );
  }

  const onPage = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(canvas.getScreenCTM().inverse());
  const chosen = region ? region.split(",").map(Number) : null;

  function boxBetween(from, to) {
    const [left, right] = [from.x, to.x].map((value) => Math.round(clamp(value, 0, width))).sort((a, b) => a - b);
    const [top, bottom] = [from.y, to.y].map((value) => Math.round(clamp(value, 0, height))).sort((a, b) => a - b);
    return [left, top, right - left, bottom - top];
  }

  const fingers = new Map(); // the last event of each pointer that is down
  let pressed = null;
  let clicking; // a timer: the click may turn out to be half of a double one
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    clearTimeout(clicking);
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, event);
    // With a mouse, dragging an unzoomed page can mean nothing but a box.
    const boxes = onRegion && (boxing || (zoom === 1 && event.pointerType === "mouse"));
    pressed = fingers.size === 1 ? { event, at: onPage(event), boxing: boxes } : null;
    drawFrame(chosen);
  };
  canvas.onpointermove = (event) => {
    const before = fingers.get(event.pointerId);
    if (!before) return;
    fingers.set(event.pointerId, event);
    const other = [...fingers.values()].find((finger) => finger !== event);
    const at = onPage(event);
    if (other) zoomBy(apart(event, other) / apart(before, other) || 1, onPage(other));
    else if (pressed?.boxing) drawFrame(boxBetween(pressed.at, at));
    else if (pressed) look(zoom, x + pressed.at.x - at.x, y + pressed.at.y - at.y);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    const ended = event.type === "pointerup" && pressed;
    const box = ended?.boxing && boxBetween(ended.at, onPage(event));
    fingers.delete(event.pointerId);
    pressed = null;
    if (box && Math.min(box[2], box[3]) * canvas.getScreenCTM().a > SMALLEST_BOX) return onRegion(box.join(","));
    drawFrame(chosen);
    if (ended && apart(event, ended.event) < SMALLEST_BOX) clicking = setTimeout(point, DOUBLE_CLICK_MS, ended.at);
  };
  canvas.ondblclick = (event) => {
    clearTimeout(clicking);
    zoomBy(2, onPage(event));
  };
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && zoom === 1) return; // leave the wheel to the window until the page is zoomed
    event.preventDefault();
    zoomBy(2 ** (-clamp(event.deltaY, -40, 40) / 120), onPage(event));
  };
  canvas.onkeydown = (event) => {
    const move = (across, down) => look(zoom, x + (across * width) / zoom / 8, y + (down * height) / zoom / 8);
    const action = {
      "+": () => zoomBy(1.5),
      "=": () => zoomBy(1.5),
      "-": () => zoomBy(1 / 1.5),
      0: () => look(1, 0, 0),
      Enter: () => point(middle()),
      ArrowLeft: () => move(-1, 0),
      ArrowRight: () => move(1, 0),
      ArrowUp: () => move(0, -1),
      ArrowDown: () => move(0, 1),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };

  const numbers = ["Left", "Top", "Width", "Height"].map((name, index) => {
    const value = (chosen ?? [0, 0, width, height])[index];
    return el("label", {}, name, el("input", { type: "number", min: index < 2 ? 0 : 1, value, required: true }));
  });
  const typed = guarded(() => onRegion(numbers.map((field) => field.lastChild.value).join(",")));
  const boxForm = el(
    "form",
    { class: "box-form", hidden: true, onsubmit: typed },
    numbers,
    el("button", {}, "Use this box"),
  );
  const press = (control) => (control.ariaPressed = String(control.ariaPressed !== "true")) === "true";

  function toggleBoxing({ currentTarget }) {
    boxing = press(currentTarget);
    boxForm.hidden = !boxing;
    canvas.classList.toggle("boxing", boxing);
  }

  function toggleInk({ currentTarget }) {
    if (press(currentTarget)) ink.setAttribute("href", pictureUrl(page.id, "ink", { region }));
    else ink.removeAttribute("href");
  }

  const tools = el(
    "div",
    { class: "tools" },
    button("−", () => zoomBy(1 / 1.5), { "aria-label": "Zoom out" }),
    button("+", () => zoomBy(1.5), { "aria-label": "Zoom in" }),
    button("Fit", () => look(1, 0, 0)),
    button("Ink used", toggleInk, { "aria-pressed": "false" }),
    onRegion && button(boxLabel, toggleBoxing, { "aria-pressed": "false" }),
    onRegion && chosen && button("Whole page", () => onRegion(null)),
  );
  const moved =
    !page.scan &&
    el("p", { class: "quiet small" }, "The scan has moved or changed. This is its stored ink and thumbnail.");
  look(1, 0, 0);
  drawFrame(chosen);

  return {
    node: el("div", { class: "viewer" }, canvas, tools, boxForm, moved),
    /** Light up boxes, or with none, put the lights out. */
    light(boxes = [], kind = "") {
      const gap = MARK_GAP / canvas.getScreenCTM().a;
      const pad = ([left, top, across, down]) => [left - gap, top - gap, across + 2 * gap, down + 2 * gap];
      fill(
        marks,
        boxes.map((box) => rectangle(pad(box), { class: `mark ${kind}`, rx: gap })),
      );
    },
    /** Bring one box up close. */
    approach([left, top, across, down]) {
      const next = clamp(width / (16 * Math.max(across, down)), 1, MAX_ZOOM);
      look(next, left + across / 2 - width / next / 2, top + down / 2 - height / next / 2);
    },
    fit: () => look(1, 0, 0),
  };
}
