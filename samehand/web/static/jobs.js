// Following the server's long jobs: adding scans, and grouping.

import { get } from "./api.js";
import { el, fill } from "./dom.js";
import { capital } from "./words.js";

const PAUSE_MS = 400;

/** Show progress in `node` until the server has nothing left to do. Gives the last report, or throws its error. */
export async function followJob(node, signal) {
  for (;;) {
    const job = await get("job", {}, signal);
    if (!job.running) {
      fill(node);
      if (job.error) throw new Error(job.error);
      return job;
    }
    const text = [
      capital(job.stage),
      job.total && `${job.done.toLocaleString("en")} of ${job.total.toLocaleString("en")}`,
      job.waiting && `${job.waiting} more waiting`,
    ];
    const bar = el("progress", { max: job.total, value: job.total && job.done, "aria-label": job.stage });
    fill(node, el("p", { class: "progress" }, bar, text.filter(Boolean).join(" · ")));
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  }
}
