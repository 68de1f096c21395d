"""Ranking on one OpenSearch node at 100,000 and 1,000,000 pages, beside the first release.

The first 100,000 short signatures are the large archive's, and the rest are blends of them, so this measures time
alone. The indices take a quarter of an hour to load and 4 GB of disk, and are kept.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np

from benchmarks.figures import Figure, median_seconds
from benchmarks.large import FOLDER, PAGES, QUICK_PAGES, large_archive
from benchmarks.padded import id_of
from benchmarks.released import released_python
from samehand import Archive
from samehand.handwriting.vectors import quantise
from samehand.services.local import LocalServices

QUERIES = 24
# The last is timed. The server's compiler needs the others, and more of them for the shorter requests.
ROUNDS = {"this": 12, "released": 3}
PAGES_A_BLEND, BLOCK = 5, 10_000


def measure(quick: bool) -> list[Figure]:
    small = QUICK_PAGES if quick else PAGES
    large = 2 * small if quick else 10 * small
    files = signatures(large_archive(small), large)
    with kept_server() as url:
        ms = {
            (release, pages): ranking_times(url, release, pages, files)
            for release in ROUNDS
            for pages in (small, large)
        }
        template = {release: template_time(f"{url}/{release}-{large}") for release in ROUNDS}
    ours, theirs, smaller = (ms[key]["no filter"] for key in [("this", large), ("released", large), ("this", small)])
    return [
        *(
            Figure(f"{release}, {pages:,} pages, {name}: ranking, median", value, "ms")
            for (release, pages), times in ms.items()
            for name, value in times.items()
        ),
        Figure(f"{large:,} pages: quicker than released", theirs / ours, "times", 5, "at least"),
        Figure(f"{large:,} pages: its own time at {small:,}", ours / smaller, "times", 3),
        *(
            Figure(f"{release}, {large:,} pages: the search template", value, "ms")
            for release, value in template.items()
        ),
    ]


@contextmanager
def kept_server() -> Iterator[str]:
    services = LocalServices(FOLDER / "servers")
    try:
        yield services.up(ports={"opensearch": 0, "broker": 0})["opensearch"]
    finally:
        services.down()


def signatures(folder: Path, pages: int) -> list[Path]:
    """Two files: so many short signatures; and the rows that are queries, with a description for them all to share."""
    files = [FOLDER / f"shorts-{pages}.npy", FOLDER / f"described-{pages}.npz"]
    if not files[1].exists():
        with Archive(folder) as archive:
            store, model_id, random = archive.store, archive.model.id, np.random.default_rng(0)
            honest = np.concatenate([batch for _, batch in store.short_signatures(model_id)])
            (like,) = store.descriptions(model_id, store.ids()[:1]).values()

        def blends() -> np.ndarray:
            hands = honest[random.integers(len(honest), size=(3, BLOCK // PAGES_A_BLEND))].sum(axis=0, dtype=np.float32)
            return quantise(hands.repeat(PAGES_A_BLEND, axis=0) + honest[random.integers(len(honest), size=BLOCK)])

        np.save(files[0], np.concatenate([honest, *(blends() for _ in range(len(honest), pages, BLOCK))])[:pages])
        arrays = {name: getattr(like, name)[:1] for name in ("regions", "pooled", "short", "lengths")}
        np.savez(files[1], queries=random.choice(len(honest) * 9 // 10, QUERIES), **like.tokens, **arrays)
    return files


def ranking_times(url: str, release: str, pages: int, files: list[Path]) -> dict[str, float]:
    python = released_python() if release == "released" else [sys.executable, "-P"]
    command = [*python, Path(__file__).with_name("padded.py"), f"{url}/{release}-{pages}", *files, str(pages)]
    subprocess.run([*command, "0"], stdout=subprocess.DEVNULL, check=True)
    with httpx.Client(timeout=600, trust_env=False) as client:
        client.post(f"{url}/_flush")
        while client.get(f"{url}/_stats/merge").json()["_all"]["total"]["merges"]["current"]:
            time.sleep(1)
    times = json.loads(subprocess.check_output([*command, str(ROUNDS[release])]))
    return {name: 1000 * statistics.median(seconds) for name, seconds in times.items()}


def template_time(location: str) -> float:
    """By the template of the release that the archive is named after."""
    python = released_python() if "/released-" in location else [sys.executable]
    subprocess.run([*python, "-m", "samehand", "install", location.rpartition("/")[0]], capture_output=True, check=True)
    with httpx.Client(base_url=location, timeout=600, trust_env=False) as client:
        ids = list(map(id_of, range(QUERIES)))
        hits = client.post("_mget", params={"_source_includes": "id,hand"}, json={"ids": ids}).json()["docs"]

        def ask(hit: dict) -> None:
            reply = client.post("_search/template", json={"id": "samehand-same-hand", "params": hit["_source"]})
            assert len(reply.json()["hits"]["hits"]) == 20

        return 1000 * [median_seconds(ask, hits) for _ in range(3)][-1]
