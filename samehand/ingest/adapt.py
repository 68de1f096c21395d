"""Refitting an archive's model to its own pages. One process coordinates, and the runner redoes the pages."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from more_itertools import chunked

from samehand.errors import ArchiveError
from samehand.handwriting.description import Description
from samehand.handwriting.fitting import MAX_FITTED_PAGES, adapt_model
from samehand.handwriting.ink.tracing import INK_VERSION
from samehand.handwriting.model import MODEL_FORMAT
from samehand.handwriting.outlines import Outlines
from samehand.ingest.page_job import redo_pages
from samehand.ingest.runner import Runner
from samehand.parallel import one_blas_thread, release_freed_memory
from samehand.progress import Progress
from samehand.records import AdaptRecord
from samehand.store.filters import INDEXED, equal
from samehand.store.interface import Store
from samehand.store.models import load_model

log = logging.getLogger(__name__)

STATE = "adaptation"
# With fewer pages the starter model knows more than the archive can teach it.
MIN_PAGES = 30
# Pages that arrive during a refit are redone while writers wait, once there are this few of them.
FEW_LATE_PAGES = 200
READ_BATCH = 24
# Pages that are in memory while some are chosen. One that is passed over among these would be among all.
CHOICE_BATCH = 20_000


@dataclass(frozen=True)
class Adaptation:
    """The last refit."""

    pages: int
    ink_version: int
    fitted_on: list[str]
    model_format: int = 1


def last_adaptation(store: Store) -> Adaptation | None:
    state = store.state(STATE)
    return Adaptation(**json.loads(state)) if state else None


def is_due(store: Store) -> bool:
    """Each time the archive doubles, which keeps the total cost linear; or when its pages or the method change."""
    pages, last = store.count((INDEXED,)), last_adaptation(store)
    if pages < MIN_PAGES:
        return False
    if last is None or pages >= 2 * last.pages or last.model_format < MODEL_FORMAT:
        return True
    if last.ink_version != INK_VERSION:
        return 2 * store.counts("ink_version", (INDEXED,)).get(str(INK_VERSION), 0) > pages
    return 2 * store.count((INDEXED, equal("id", *last.fitted_on))) < len(last.fitted_on)


def choose_pages(store: Store) -> list[str]:
    """One from each volume in turn, by content, so that neither names nor the order of ingest matter."""
    chosen: list[tuple[str, str, str]] = []
    for pages in chunked(((page.fingerprint, page.volume, page.id) for page in store.scan((INDEXED,))), CHOICE_BATCH):
        taken: Counter[str] = Counter()
        turns: dict[str, tuple[int, tuple[str, str, str]]] = {}
        for fingerprint, volume, page_id in sorted(chosen + pages):
            if fingerprint not in turns:  # copies of one file count once
                taken[volume] += 1
                turns[fingerprint] = taken[volume], (fingerprint, volume, page_id)
        chosen = [page for _, page in sorted(turns.values())[:MAX_FITTED_PAGES]]
    return [page_id for _, _, page_id in sorted(chosen)]


def read_pages(store: Store, model_id: str, chosen: Sequence[str]) -> Iterator[tuple[Outlines, Description]]:
    """As they are needed: the outlines of a thousand dense pages would fill a gigabyte."""
    for ids in chunked(chosen, READ_BATCH):
        outlines, descriptions = store.outlines(ids), store.descriptions(model_id, ids)
        if min(len(outlines), len(descriptions)) < len(ids):
            raise ArchiveError(f"{store.location}: pages were removed during the refit. Run `samehand adapt`.")
        yield from ((outlines.pop(page_id), descriptions[page_id]) for page_id in ids)


def adapt_if_due(store: Store, runner: Runner, progress: Progress) -> None:
    if is_due(store):
        with store.exclusive("refit") as held:
            if held and is_due(store):
                refit(store, runner, progress)


def adapt(store: Store, runner: Runner, progress: Progress) -> AdaptRecord:
    if (pages := store.count((INDEXED,))) < MIN_PAGES:
        log.info("The model is unchanged: adapting takes %d pages, and the archive has %d.", MIN_PAGES, pages)
        return AdaptRecord(model=store.model_id(), changed=False, pages=pages, fitted_on=0)
    with store.exclusive("refit") as held:
        if not held:
            raise ArchiveError(f"{store.location}: another process is refitting this archive. Wait until it ends.")
        return refit(store, runner, progress)


def refit(store: Store, runner: Runner, progress: Progress) -> AdaptRecord:
    """Nothing that a search reads changes until the last step. After an interruption, redone pages are kept."""
    progress("Fitting the model", 0, None)
    current, pages, chosen = load_model(store), store.count((INDEXED,)), choose_pages(store)
    with one_blas_thread():  # sums split over threads round differently, and the model would not repeat
        model = adapt_model(current, read_pages(store, current.id, chosen), len(chosen), len(chosen) / pages)
    release_freed_memory()
    if model.id != current.id:
        store.begin_refit(model)
        done, ids = 0, store.to_redo(model.id)
        while True:
            progress("Adapting pages", done, total := done + len(ids))
            for count in runner.redo(model.id, ids):
                done += count
                progress("Adapting pages", done, total)
            before, ids = len(ids), store.to_redo(model.id)
            if len(ids) <= FEW_LATE_PAGES or len(ids) >= before:
                break
        store.finish_refit(
            model.id, lambda late: [redo_pages(store, model.id, ids) for ids in chunked(late, READ_BATCH)]
        )
    store.put_state(STATE, json.dumps(vars(Adaptation(pages, INK_VERSION, chosen, MODEL_FORMAT))).encode())
    return AdaptRecord(model=model.id, changed=model.id != current.id, pages=pages, fitted_on=len(chosen))
