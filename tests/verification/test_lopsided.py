"""Archives in which a random pair of pages does not have two writers, or there are hardly any pairs."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest

from samehand import Archive
from samehand.generated import generate_page
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.search.queries import Query
from samehand.store.interface import StoredPage
from samehand.store.opening import open_store
from samehand.verification.calibration import calibrate, load_cohort

ARCHIVES = {
    "ten pages": dict.fromkeys(range(1, 6), 2),
    "one writer": {1: 100} | dict.fromkeys(range(2, 8), 1),
    "only one writer": {1: 40},
    "five writers": dict.fromkeys(range(1, 6), 50),
}
STRANGERS = range(20, 40)


@cache
def stored(writer, sheet, lines=3):
    outlines, name = trace_page(generate_page(writer, sheet, lines=lines)), f"{sheet}-{writer}"
    page = Page(id=name, source=name, page=1, fingerprint=name, ink_key=f"{name}-{lines}")
    return StoredPage(page, outlines, Model.starter().describe(outlines))


def unseen(writer, sheet=999):
    return Query(str(writer), 1, stored(writer, sheet, 6).outlines)


def writer_of(record):
    return int(record["source"].partition("-")[2])


@pytest.fixture(scope="module", params=ARCHIVES)
def lopsided(request, tmp_path_factory):
    pages, folder = ARCHIVES[request.param], tmp_path_factory.mktemp("lopsided") / "archive"
    store, lines = open_store(str(folder), create=True), 6 if request.param == "ten pages" else 3
    store.put(store.model_id(), [stored(w, sheet, lines) for w, count in pages.items() for sheet in range(count)])
    calibrate(store, Model.starter())
    store.close()
    with Archive(folder) as archive:
        if len(pages) > 1 and sum(pages.values()) > 30:
            archive.adapt(workers=1)
        yield archive, pages


def test_calibration_counts_hands_and_not_pages(lopsided):
    archive, pages = lopsided
    # A lone page may be taken for an odd page by the prolific writer, which only leaves it out of the cohort.
    fewest = len(pages) - (1 in pages.values())
    assert len(load_cohort(archive.store)) in range(fewest, len(pages) + 3)


def test_new_pages_find_their_writer_and_strangers_nobody(lopsided):
    archive, pages = lopsided
    for record in archive.search([unseen(writer) for writer in [*pages, *STRANGERS]], top=10):
        writer = int(record["query"])
        confirmed = {writer_of(hit) for hit in record["hits"] if hit["verdict"] == "same"}
        assert confirmed <= {writer}
        assert confirmed or pages.get(writer, 0) < 2


def test_pairs_keep_their_error_rates(lopsided):
    archive, _ = lopsided
    samples = [unseen(writer, sheet) for writer in (1, 2, 3, 4, 5, 20, 21) for sheet in (998, 999)]
    verdicts = {True: [], False: []}
    for a, b in combinations(samples, 2):
        verdicts[a.name == b.name].append(archive.verify(a, b)["verdict"])
    assert "different" not in verdicts[True] and "same" not in verdicts[False]
    assert verdicts[True].count("same") >= 6
    assert verdicts[False].count("different") >= 0.6 * len(verdicts[False])  # the rest could be another year


def test_groups_are_the_writers(lopsided):
    records = lopsided[0].group()
    writers, groups = np.array([writer_of(r) for r in records]), np.array([r["group"] or r["id"] for r in records])
    same, joined = (np.triu(each[:, None] == each, 1) for each in (writers, groups))
    assert same[joined].mean() >= 0.99
    assert joined[same].mean() >= 0.9
