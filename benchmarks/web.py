"""The web page: from a drop to hits on screen, many searches at once, and each view of a large archive."""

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
from benchmarks.filler import MEAN_PAGES_A_WRITER, filler_pages, hide_real_pages
from benchmarks.servers import serving
from samehand import Archive
from samehand.store.interface import StoredPage
from tests.web.browsers import launch

AT_ONCE = 20
SMALL = 1000  # pages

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
# Milliseconds from the start of the navigation until an element is there.
TIME_UNTIL = """async (selector) => {
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    return performance.now();
}"""


def measure(quick: bool) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder, Archive(folder) as archive:
        hidden = hide_real_pages(folder, most=120 if quick else None)
        grow(archive, hidden.bases, len(hidden.writers), SMALL, light=False)
        rounds = 5 if quick else 15
        with serving(folder) as (client, server), new_tab() as tab:
            figures = drops(tab, client, "english", rounds, quick) + drops(tab, client, "historical", rounds, quick)
            figures += crowd(client, server, rounds)
            small = view_seconds(tab, client, server)
        size = 10_000 if quick else 100_000
        grow(archive, hidden.bases, SMALL, size, light=True)
        with serving(folder) as (client, server), new_tab() as tab:
            large = view_seconds(tab, client, server)
    for name, seconds in large.items():
        if name.startswith("a decision"):
            figures.append(Figure(f"{name}, {size:,} pages", seconds, "s", 0.5))
        else:
            figures.append(Figure(f"{name}, {size:,} pages", seconds, "s"))
            figures.append(Figure(f"{name}, over that with {SMALL:,} pages", seconds / small[name], "×", 3))
    return figures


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


def grow(archive: Archive, bases: list[StoredPage], start: int, stop: int, *, light: bool) -> None:
    """The groups are dealt out, not found. A clerk has a tenth of the pages, a notary 80, and a quarter are alone."""

    def group(number: int) -> str | None:
        if number % 10 == 0 or (number % 10 == 2 and SMALL - 800 <= number < SMALL):
            return "notary" if number % 10 else "clerk"
        return None if number % 4 == 1 else f"g{number // MEAN_PAGES_A_WRITER}"

    store, model_id = archive.store, archive.store.model_id()
    for batch in chunked(enumerate(filler_pages(archive.model, bases, start, stop, light=light), start), 500):
        store.put(model_id, [replace(each, page=replace(each.page, group=group(number))) for number, each in batch])


def view_seconds(tab: Page, client: httpx.Client, server: psutil.Process) -> dict[str, float]:
    """From a blank tab until all that a view lists is there, its pictures apart."""
    page = client.get("api/pages", params={"where": "group=notary", "limit": 1}).json()["pages"][0]["id"]
    views = {
        "start page": ("search", ".card"),
        "search, to its first hits": (f"search?page={page}", ".hit"),
        "writers": ("writers", ".card"),
        "a writer of 80 pages": ("writers?group=notary", ".card"),
        "a writer of a tenth of the archive": ("writers?group=clerk", ".card"),
        "review of 80 pages": ("review?group=notary", ".against"),
        "review of a tenth of the archive": ("review?group=clerk", ".against"),
        "suggested merges": ("merges", "h1"),
        "ungrouped pages": ("ungrouped", ".card"),
        "history": ("history", "h1"),
        "pages": ("pages", ".card"),
        "volume": (f"volume?page={page}", ".leaves"),
        "archive": ("archive", ".tallies"),
    }

    def opened(view: tuple[str, str]) -> float:
        tab.goto("about:blank")
        idle(server)
        tab.goto(f"{client.base_url}#/{view[0]}", wait_until="commit")
        return tab.evaluate(TIME_UNTIL, view[1]) / 1000

    def accepted(group: str) -> float:
        pages = client.get("api/pages", params={"where": f"group={group}", "limit": 3}).json()["pages"]
        return median_seconds(
            lambda each: client.post(f"api/writers/{group}/assign", json={"page": each["id"]}).raise_for_status(), pages
        )

    seconds = {name: statistics.median(map(opened, [view] * 5)) for name, view in views.items()}
    return seconds | {
        "a decision among 80 pages, until it is stored": accepted("notary"),
        "a decision in a tenth of the archive, until it is stored": accepted("clerk"),
    }


def idle(server: psutil.Process) -> None:
    """It goes on drawing the pictures that the last view asked for."""
    while server.cpu_percent(0.1) > 10:
        continue
