"""An archive's calibration: when it is fitted, on which pages, and how it is kept."""

import hashlib
import heapq
import io
import json
from dataclasses import asdict
from threading import Condition
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.store.filters import INDEXED, equal, fold
from samehand.store.interface import Store
from samehand.verification.cohort import Cohort
from samehand.verification.fitting import LABELLED_PAIRS, fit_calibration
from samehand.verification.reference import shipped_reference
from samehand.verification.scales import Tail
from samehand.verification.stored import main_hands
from samehand.verification.verdicts import MIN_GRAPHEMES
from samehand.verification.weighing import Calibration

FORMAT = 3
# The summary is small, and is read before every use. The cohort is read when the summary's id changes.
SUMMARY, COHORT = "calibration", "calibration-cohort"
# Bounds the cost of fitting, and of placing a page in the cohort.
MAX_SAMPLED = 500
MAX_LOADED = 4


def load_calibration(store: Store | None) -> Calibration:
    """The archive's own, or else the shipped reference."""
    summary = _summary(store) if store else None
    if store is None or summary is None:
        return Calibration()
    return _stored_calibration(store, summary["id"])


@cached(LRUCache(MAX_LOADED), key=lambda store, id_: id_, condition=Condition())
def _stored_calibration(store: Store, id_: str) -> Calibration:
    return _from_bytes(stored) if (stored := store.state(COHORT)) else Calibration()


def calibrate(store: Store, model: Model) -> None:
    """Fit again if the model or the writers' names have changed, or the archive has doubled or halved.

    Between those times, a pair gives the same answer however the archive changes.
    """
    pages, names = store.count((INDEXED,)), store.counts("named_writer", (INDEXED,))
    basis = {"model": model.id, "names": _digest(json.dumps(sorted(names)).encode())}
    summary = _summary(store)
    if summary and summary["basis"] == basis and summary["pages"] / 2 < pages < 2 * summary["pages"]:
        return
    sample = _sample(store)
    chosen = sample + _namesakes(store, sample)
    found = main_hands(store, model, chosen)
    usable = [page for page in chosen if page.id in found and len(found[page.id]) >= MIN_GRAPHEMES]
    calibration = fit_calibration(
        [found[page.id] for page in usable],
        [page.writer and fold(page.writer) for page in usable],
        sampled=max(1, len({page.id for page in usable} & {page.id for page in sample})),
        pages=pages,
    )
    stored = _to_bytes(calibration)
    store.put_state(COHORT, stored)
    summary = {"id": _digest(stored), "version": _version(), "basis": basis, "pages": pages}
    store.put_state(SUMMARY, json.dumps(summary).encode())


def by_content(page: Page) -> tuple[str, str]:
    """A random order that is the same wherever the files are kept."""
    return page.fingerprint, page.id


def _sample(store: Store) -> list[Page]:
    pages = heapq.nsmallest(MAX_SAMPLED, store.scan((INDEXED,)), key=by_content)
    return list({page.fingerprint or page.id: page for page in pages}.values())


def _namesakes(store: Store, sample: list[Page]) -> list[Page]:
    """In a large archive, few writers come twice in a sample. This gives some of them a second page."""
    pages: dict[str, list[Page]] = {}
    for page in sample:
        if page.writer:
            pages.setdefault(fold(page.writer), []).append(page)
    alone = [own[0] for own in pages.values() if len(own) == 1]
    wanted = max(0, LABELLED_PAIRS[1] - (len(pages) - len(alone)))
    return [
        other
        for page in alone[:wanted]
        for other in store.find(
            (INDEXED, equal("writer", page.writer or ""), ~equal("fingerprint", page.fingerprint)), limit=1
        )
    ]


def _summary(store: Store) -> dict[str, Any] | None:
    """None also for a calibration whose scores came from another release's scales."""
    summary = json.loads(store.state(SUMMARY) or "null")
    return summary if summary and summary["version"] == _version() else None


def _version() -> str:
    return f"{FORMAT}-{_digest(repr([scale.weights for scale in shipped_reference().scales]).encode())}"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _to_bytes(calibration: Calibration) -> bytes:
    names = ("least_explained", "strange_hands", "variety", "slope", "offset", "labelled_pairs")
    figures = {name: getattr(calibration, name) for name in names}
    figures["tail"] = calibration.tail and asdict(calibration.tail)
    file = io.BytesIO()
    file.write(json.dumps(figures).encode() + b"\n")
    cohort = calibration.cohort
    for array in (cohort.members, cohort.inverse, cohort.plain_inverse) if cohort else ():
        np.save(file, array)
    return file.getvalue()


def _from_bytes(data: bytes) -> Calibration:
    file = io.BytesIO(data)
    figures = json.loads(file.readline())
    figures["tail"] = figures["tail"] and Tail(**figures["tail"])
    cohort = Cohort(np.load(file), np.load(file), np.load(file)) if file.tell() < len(data) else None
    return Calibration(id=_digest(data), cohort=cohort, **figures)
