"""An archive's cohort: when it is chosen, from which pages, and how it is kept."""

import hashlib
import heapq
import json
from collections.abc import Sequence
from dataclasses import replace
from threading import Condition
from typing import Any

from cachetools import LRUCache, cached

from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.polling import acquire
from samehand.store.filters import INDEXED
from samehand.store.interface import Store
from samehand.verification.census import count_hands
from samehand.verification.cohort import ALWAYS_RIVALS, NO_COHORT, Cohort
from samehand.verification.distinct import find_cohort
from samehand.verification.stored import main_hands
from samehand.verification.verdicts import unusable

FORMAT = 5
# The summary is small, and is read before every use. The cohort is read when the summary's id changes.
SUMMARY, COHORT, SAMPLE = "calibration", "calibration-cohort", "calibration-sample"
# Bounds the cost of choosing the cohort, and of regressing a page on it.
MAX_SAMPLED = 500
MAX_LOADED = 4
# Of a large archive. Every hand that has come since the cohort was chosen is a rival to every pair.
MAX_GROWTH = 0.02


def load_cohort(store: Store | None) -> Cohort:
    if not store or not (summary := _summary(store)):
        return NO_COHORT
    cohort = _stored_cohort(store, summary["id"])
    if cohort.id != summary["id"]:  # read between a calibration's writes: sound, but not to be kept under that id
        _stored_cohort.cache_clear()
    return cohort


def calibrate(store: Store, model: Model) -> None:
    """Choose the cohort again if the archive has grown much or halved, or a page that it came from has changed or gone.

    Between those times, a pair gives the same answer however the archive changes.
    """
    if _is_due(store):
        with acquire(lambda: store.exclusive("calibration")):
            if _is_due(store):  # or another process has just done it
                _choose_cohort(store, model)


def _is_due(store: Store) -> bool:
    summary = _summary(store)
    if not summary:
        return True
    then = summary["pages"]
    if not then / 2 < store.count((INDEXED,)) < then + min(then, max(ALWAYS_RIVALS, MAX_GROWTH * then)):
        return True
    sampled = store.pages(json.loads(store.state(SAMPLE) or "[]"))
    return bool(_digest(list(sampled.values())) != summary["sample"])


def _choose_cohort(store: Store, model: Model) -> None:
    """The summary is written last, so after a crash it is still due."""
    pages = store.count((INDEXED,))
    sample = heapq.nsmallest(MAX_SAMPLED, store.scan((INDEXED,)), key=lambda page: (page.fingerprint, page.id))
    found = main_hands(store, model, sample)
    usable = [page for page in sample if page.id in found and not unusable(found[page.id])]
    writings, writers = [found[page.id] for page in usable], [page.writer_key for page in usable]
    cohort = find_cohort(writings, writers) if usable else NO_COHORT
    if usable:
        cohort = replace(cohort, pages=pages, hands=count_hands(store, model, cohort, usable, pages))
    store.put_state(COHORT, cohort.to_bytes())
    store.put_state(SAMPLE, json.dumps([page.id for page in sample]).encode())
    summary = {"format": FORMAT, "id": cohort.id, "pages": pages, "sample": _digest(sample)}
    store.put_state(SUMMARY, json.dumps(summary).encode())


@cached(LRUCache(MAX_LOADED), key=lambda store, id_: id_, condition=Condition())
def _stored_cohort(store: Store, id_: str) -> Cohort:
    return Cohort.from_bytes(store.state(COHORT) or b"")


def _summary(store: Store) -> dict[str, Any] | None:
    """None also for another release's calibration."""
    summary = json.loads(store.state(SUMMARY) or "null")
    return summary if summary and summary.get("format") == FORMAT else None


def _digest(sample: Sequence[Page]) -> str:
    facts = sorted((page.id, page.ink_key, page.writer_key) for page in sample)
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:12]
