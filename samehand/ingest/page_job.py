"""The work that runs on a worker, local or remote. Arguments and results are plain JSON.

A task holds the fields of a draft Page: what listing and the catalogue say, over whatever the archive already holds.
Running a job twice does no harm.
"""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import cv2
import numpy as np

from samehand.errors import InputError
from samehand.handwriting.ink.tracing import INK_VERSION, trace_page
from samehand.handwriting.model import Model
from samehand.page import LISTED_FIELDS, Page
from samehand.parallel import keep_freed_memory
from samehand.records import IngestRecord, ingest_record
from samehand.sources.reading import PageSource, Scan, cause_of, read_page
from samehand.sources.tracing import lack_of_writing, trace_scan
from samehand.store.interface import Redone, Store, StoredPage
from samehand.store.models import load_model, under_current_model

log = logging.getLogger(__name__)

Task = dict[str, Any]

# Seconds. A 400-megapixel master or a tiled download from a slow server takes a fraction of this.
PAGE_TIME_LIMIT = 300


def warm_up(model: Model | None = None) -> None:
    """Set a worker process up, and load or compile the inner loops on a few strokes."""
    cv2.setNumThreads(1)
    keep_freed_memory()
    grey = np.full((120, 600), 230, np.uint8)
    cv2.putText(grey, "same hand, same hand", (10, 80), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 1.6, (20,), 2, cv2.LINE_AA)
    (model or Model.starter()).describe(trace_page(grey))


def index_pages(
    store: Store, tasks: Sequence[Task], starting: Callable[[int], object] = lambda _: None
) -> list[IngestRecord]:
    """Read, trace, describe and store. `starting` hears which task is next, so that a crash can be blamed on it."""
    model = load_model(store)
    records, pages, touched = [], [], {}
    for number, task in enumerate(tasks):
        starting(number)
        draft = Page(**task)
        try:
            scan = read_page(PageSource.from_json(draft.origin))
            if ink_key(scan) == draft.ink_key:
                touched[draft.id] = {"text": scan.text} | {field: getattr(draft, field) for field in LISTED_FIELDS}
                records.append(ingest_record(draft, unchanged=True))
            else:
                pages.append(index_scan(model, draft, scan))
                records.append(ingest_record(pages[-1].page))
            del scan  # or two pages' pixels are held at once
        except InputError as error:
            records.append(fail_page(store, task, cause_of(error, draft.source)))
        except MemoryError:
            records.append(fail_page(store, task, "there is not enough memory to read it"))
        except Exception as error:
            log.debug("%s, page %d", draft.source, draft.page, exc_info=True)
            records.append(fail_page(store, task, f"samehand could not process it ({error!r}); please report this"))
    starting(len(tasks))
    if touched:
        store.update(touched)
    put_pages(store, model, pages)
    return records


def ink_key(scan: Scan) -> str:
    mask = b"" if scan.mask is None else np.packbits(scan.mask).tobytes()
    return hashlib.sha256(f"{INK_VERSION} {scan.fingerprint} ".encode() + mask).hexdigest()[:20]


def index_scan(model: Model, draft: Page, scan: Scan) -> StoredPage:
    outlines = trace_scan(scan)
    reason = lack_of_writing(outlines)
    page = replace(
        draft,
        status="skipped" if reason else "indexed",
        reason=reason,
        ingested=now(),
        sha256=scan.sha256,
        fingerprint=scan.fingerprint,
        ink_version=INK_VERSION,
        ink_key=ink_key(scan),
        width=scan.width,
        height=scan.height,
        amount=round(float(outlines.amount), 1),
        hands=[],
        text=scan.text,
        matched=False,
    )
    if reason:
        return StoredPage(replace(page, group=None, group_name=None), thumbnail=scan.thumbnail())
    description = model.describe(outlines)
    return StoredPage(replace(page, hands=description.regions[1:].tolist()), outlines, description, scan.thumbnail())


def put_pages(store: Store, described_by: Model, pages: Sequence[StoredPage]) -> None:
    """Store them, described again if the archive's model has changed since they were."""

    def again(model: Model, stored: StoredPage) -> StoredPage:
        if model.id == described_by.id or stored.outlines is None:
            return stored
        return replace(stored, description=model.describe(stored.outlines, earlier=stored.description))

    if pages:
        under_current_model(store, lambda model: store.put(model.id, [again(model, stored) for stored in pages]))


def fail_page(store: Store, task: Task, reason: str) -> IngestRecord:
    """Record the failure, unless that would replace a page that was once read well."""
    page = replace(Page(**task), status="failed", reason=reason, ingested=now())
    if page.ink_key:
        return ingest_record(replace(page, reason=f"{reason.rstrip('.')}. The archive keeps what it read earlier."))
    under_current_model(store, lambda model: store.put(model.id, [StoredPage(page)]))
    return ingest_record(page)


def redo_pages(store: Store, model_id: str, ids: Sequence[str]) -> int:
    """Describe stored pages under the next model, from their outlines."""
    model = load_model(store, model_id)
    # Read first: if a page changes during the next two reads, the store sees an old ink key and ignores it.
    pages = store.pages(ids)
    earlier, outlines = store.descriptions(store.model_id(), ids), store.outlines(ids)
    redone = [
        Redone(page.id, page.ink_key, model.describe(outlines[page.id], earlier=earlier.get(page.id)))
        for page in pages.values()
        if page.id in outlines
    ]
    store.put_redone(model_id, redone)
    return len(ids)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
