"""The web page: from a drop to hits on screen, many searches at once, and the writers view of a large archive."""

import base64
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import httpx
import psutil
from more_itertools import chunked
from playwright.sync_api import Page, sync_playwright

from benchmarks.figures import Figure, baseline, median_seconds, set_pages
from benchmarks.filler import MEAN_PAGES_A_WRITER, fill, filler_pages, hide_real_pages
from benchmarks.servers import serving
from samehand import Archive
from samehand.store.interface import StoredPage
from tests.web.browsers import launch

AT_ONCE = 20

# Milliseconds from the drop until a frame with hits is painted, and until one with their verdicts.
TIME_A_DROP = """async (content) => {
    const data = new DataTransfer();
    data.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], "query"));
    const start = performance.now();
    const painted = async (ready) => {
        while (!ready()) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return performance.now() - start;
    };
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer: data, bubbles: true, cancelable: true }));
    return Promise.all([
        painted(() => document.querySelector(".hit")),
        painted(() => document.querySelector(".hit img")?.naturalWidth),
        painted(() => document.querySelector(".answer p")),
    ]);
}"""


def measure(quick: bool) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, Archive(folder) as archive:
        hidden = hide_real_pages(folder, most=120 if quick else None)
        fill(archive.store, hidden.bases, len(hidden.writers), 1000)
        rounds = 5 if quick else 15
        with serving(folder) as (client, server), new_tab() as tab:
            figures = drops(tab, client, "english", rounds, quick) + drops(tab, client, "historical", rounds, quick)
            figures += crowd(client, server, rounds)
        size = 10_000 if quick else 100_000
        grow(archive, hidden.bases, size)
        with serving(folder) as (client, _), new_tab() as tab:
            return figures + large_views(tab, client, size)


@contextmanager
def new_tab() -> Iterator[Page]:
    with sync_playwright() as playwright, launch(playwright) as browser:
        yield browser.new_page(viewport={"width": 1440, "height": 900})


def drops(tab: Page, client: httpx.Client, name: str, rounds: int, quick: bool) -> list[Figure]:
    """The browser shares the server's cores."""
    times = []
    for path in set_pages(name)[:rounds]:
        tab.goto("about:blank")
        tab.goto(str(client.base_url), wait_until="networkidle")
        times.append(tab.evaluate(TIME_A_DROP, base64.b64encode(path.read_bytes()).decode()))
    hits, strip, verdicts = (statistics.median(column) / 1000 for column in zip(*times, strict=True))
    sift = baseline(name, quick).sift
    return [
        Figure(f"{name}: drop to first hits on screen, 1,000 pages", hits, "s", 0.5),
        Figure(f"{name}: drop to the first hit's handwriting", strip, "s"),
        Figure(f"{name}: drop to verdicts", verdicts, "s"),
        Figure(f"{name}: the SIFT baseline over drop to first hits", sift / hits, "×"),
    ]


def crowd(client: httpx.Client, server: psutil.Process, rounds: int) -> list[Figure]:
    """Rounds of uploads and searches, until the server keeps all the queries that it will."""
    pages = [path.read_bytes() for path in set_pages("historical")[:AT_ONCE]]

    def search(page: bytes) -> bool:
        sent = client.post("api/queries", files={"file": ("query", page)})
        return sent.is_success and client.get("api/search", params={"page": sent.json()["id"]}).is_success

    alone = median_seconds(search, pages)
    errors, times, memory = 0, [], []
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for _ in range(rounds + 3):
            start = time.perf_counter()
            errors += list(pool.map(search, pages)).count(False)
            times.append(time.perf_counter() - start)
            memory.append(server.memory_info().rss / 1e6)
    return [
        Figure("one search over HTTP, upload and verdicts included", 1000 * alone, "ms"),
        Figure(f"{AT_ONCE} searches at once: errors", errors, "", 0),
        Figure(f"{AT_ONCE} searches at once, over one alone", statistics.median(times) / alone, "×", AT_ONCE),
        Figure(f"{AT_ONCE} searches at once: the server's memory", max(memory), "MB"),
        Figure(f"memory after {len(memory)} rounds, over that after 4", memory[-1] / memory[3], "×", 1.2),
    ]


def grow(archive: Archive, bases: list[StoredPage], size: int) -> None:
    """The groups are dealt out, not found: one clerk has a tenth of the pages, and other hands a few each."""
    store, model_id = archive.store, archive.store.model_id()
    for batch in chunked(enumerate(filler_pages(archive.model, bases, 1000, size, light=True)), 500):
        groups = ["clerk" if number % 10 == 0 else f"g{number // MEAN_PAGES_A_WRITER}" for number, _ in batch]
        pages = [
            replace(each, page=replace(each.page, group=group)) for (_, each), group in zip(batch, groups, strict=True)
        ]
        store.put(model_id, pages)


def large_views(tab: Page, client: httpx.Client, size: int) -> list[Figure]:
    def opened(view: str) -> None:
        tab.goto("about:blank")
        tab.goto(f"{client.base_url}#/{view}")
        tab.locator(".card, .tallies").first.wait_for()

    views = {
        "writers view": "writers",
        "writers view, 500 groups on": "writers?offset=500",
        "the largest writer": "writers?group=clerk",
        "start page": "search",
        "archive view": "archive",
    }
    return [
        Figure(f"{name}, {size:,} pages", median_seconds(opened, [view] * 5), "s", 1.0) for name, view in views.items()
    ]
