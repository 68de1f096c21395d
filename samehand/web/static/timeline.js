// When a hand wrote: its dated pages as bars over the years.

import { el } from "./dom.js";
import { count, figure, span } from "./words.js";

const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500];
const [MIN_BARS, MAX_BARS, MAX_LABELS] = [12, 60, 7];

/** `dates` are the server's: `years` and `pages`. A page counts in every bar that its date allows, as in a filter. */
export function timeline(dates, hrefOf) {
  const years = dates.flatMap((date) => date.years);
  const [first, last] = [Math.min(...years), Math.max(...years)];
  const step = STEPS.find((each) => (last - first) / each < MAX_BARS);
  const filled = Math.floor(last / step) - Math.floor(first / step) + 1;
  const margin = Math.max(1, Math.ceil((MIN_BARS - filled) / 2));
  const sum = (chosen) => chosen.reduce((pages, date) => pages + date.pages, 0);
  const bars = Array.from({ length: filled + 2 * margin }, (_, index) => {
    const from = (Math.floor(first / step) - margin + index) * step;
    const to = from + step - 1;
    const possible = dates.filter(({ years }) => years[0] <= to && years[1] >= from);
    const certain = possible.filter(({ years }) => years[0] >= from && years[1] <= to);
    return { from, to, possible: sum(possible), certain: sum(certain) };
  });
  const tallest = Math.max(...bars.map((bar) => bar.possible));
  const highest = bars.find((bar) => bar.possible === tallest);
  const every = STEPS.find((each) => each % step === 0 && (bars.length * step) / each <= MAX_LABELS) ?? 1000;
  const draw = ({ from, to, possible, certain }) => {
    const doubtful = possible > certain ? `, and perhaps ${possible - certain} more` : "";
    const title = `${span([from, to])}: ${count(certain, "page")}${doubtful}`;
    const bar = possible > 0 && el("a", { href: hrefOf(`date=${from}..${to}`), title, "aria-label": title });
    if (bar) bar.style.cssText = `height: ${(100 * possible) / tallest}%; --certain: ${(100 * certain) / possible}%`;
    if (from === highest.from) bar.dataset.pages = figure(possible);
    return el("li", { "data-year": from % every === 0 && from }, bar);
  };
  return el("ol", { class: "timeline", "aria-label": "Pages by date" }, bars.map(draw));
}
