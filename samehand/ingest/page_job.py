"""The work that runs on a worker, local or remote. Arguments and results are plain JSON.

A task holds the fields of a draft Page: its place, and what the catalogue says. A worker sees to it that the archive
has the scan's handwriting, and writes no other field of a page that is there. Running a job twice does no harm.
"""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, cast

import cv2
import numpy as np

from samehand.errors import ArchiveError, InputError
from samehand.handwriting.ink.tracing import INK_VERSION, trace_page
from samehand.handwriting.model import Model
from samehand.page import TRACED_FIELDS, Page, page_id
from samehand.parallel import keep_freed_memory
from samehand.places import first_place, places_of
from samehand.records import IngestRecord, ReadRecord, ingest_record
from samehand.sources.reading import PageSource, Scan, cause_of, read_page
from samehand.sources.tracing import lack_of_writing, trace_scan
from samehand.store.filters import Clause, present, term
from samehand.store.interface import Redone, Store, StoredPage
from samehand.store.models import load_model, under_current_model
from samehand.store.pictures import perceptual_hash, picture_digest
from samehand.store.places import at_places, picture_term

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
    batch, records = Batch(store, load_model(store)), list[IngestRecord]()
    for number, task in enumerate(tasks):
        starting(number)
        try:
            records.append(batch.add(Page(**task), read_page(PageSource.from_json(task["origin"]))))
        except InputError as error:
            records.append(fail_page(store, task, cause_of(error, task["source"])))
        except MemoryError:
            records.append(fail_page(store, task, "there is not enough memory to read it"))
        except ArchiveError:
            raise
        except Exception as error:
            log.debug("%s, page %d", task["source"], task["page"], exc_info=True)
            records.append(fail_page(store, task, f"samehand could not process it ({error!r}); please report this"))
    starting(len(tasks))
    batch.write()
    return records


@dataclass
class Batch:
    """Scans that share one write."""

    store: Store
    model: Model
    traced: dict[str, StoredPage] = field(default_factory=dict)
    met: dict[str, Page] = field(default_factory=dict)  # by the digest of a scan
    texts: dict[str, dict[str, str]] = field(default_factory=dict)

    def add(self, draft: Page, scan: Scan) -> ReadRecord:
        """The record's status is `unchanged` if nothing had to be traced."""
        thumbnail, mask = scan.thumbnail(), b"" if scan.mask is None else np.packbits(scan.mask).tobytes()
        read = {"sha256": scan.sha256, "fingerprint": scan.fingerprint, "pixels": scan.width * scan.height}
        seen = {"picture": picture_digest(thumbnail), "width": scan.width, "height": scan.height, "text": scan.text}
        draft = replace(draft, **cast(Any, read | seen), id=_digest(scan.fingerprint, mask))
        known = self.met.get(draft.id) or _with_this_content(self.store, draft)
        if untraced := known is not None and not _needs_tracing(known, draft, mask):
            page = cast(Page, known)
            if scan.text != page.text and (scan.text or first_place(page).address == first_place(draft).address):
                self.texts[page.id] = {"text": scan.text}
        else:
            stored = _traced(self.model, replace(draft, id=(known or draft).id), scan, thumbnail, mask)
            self.traced[(page := stored.page).id] = stored
        self.met[draft.id] = page
        record = ingest_record(replace(page, source=draft.source, page=draft.page), unchanged=untraced)
        return cast(ReadRecord, record | read)

    def write(self) -> None:
        put_pages(self.store, self.model, list(self.traced.values()))
        if self.texts:
            self.store.update(self.texts)


def _digest(text: str, mask: bytes) -> str:
    return hashlib.sha256(f"{text} ".encode() + mask).hexdigest()[:20]


def _ink_key(fingerprint: str, mask: bytes) -> str:
    return _digest(f"{INK_VERSION} {fingerprint}", mask)


def _with_this_content(store: Store, draft: Page) -> Page | None:
    """Other pages of this same ingest are passed over, or an id would depend on which worker was first."""
    terms = term("id", draft.id), term("fingerprint", draft.fingerprint), picture_term(draft.picture)

    def has_it(page: Page) -> bool:
        same = draft.fingerprint in (place.fingerprint for place in places_of(page)) or _has_picture(page, draft)
        return draft.id in (page.id, *page.aliases) or (same and page.added != draft.added)

    def closeness(page: Page) -> tuple[bool, bool, str, str]:
        lies_here = first_place(draft).address in (place.address for place in places_of(page))
        return not lies_here, page.id != draft.id, page.added, page.id

    return min(filter(has_it, store.scan((Clause(terms=terms),))), key=closeness, default=None)


def _has_picture(page: Page, draft: Page) -> bool:
    return (page.picture, page.width, page.height) == (draft.picture, draft.width, draft.height)


def _needs_tracing(known: Page, draft: Page, mask: bytes) -> bool:
    """A page's outlines are those of its best scan."""
    if not known.ink_key:
        return True
    if known.ink_key == _ink_key(known.traced, mask) and (
        known.traced == draft.fingerprint or _has_picture(known, draft)
    ):
        return False
    others = (place for place in places_of(known) if place.source != draft.source and place.exists())
    return all(place.grade <= first_place(draft).grade for place in others)


def _traced(model: Model, draft: Page, scan: Scan, thumbnail: bytes, mask: bytes) -> StoredPage:
    outlines = trace_scan(scan)
    reason = lack_of_writing(outlines)
    description = None if reason else model.describe(outlines)
    page = replace(
        draft,
        status="skipped" if reason else "indexed",
        reason=reason,
        ingested=now(),
        ink_version=INK_VERSION,
        ink_key=_ink_key(scan.fingerprint, mask),
        traced=scan.fingerprint,
        picture_hash=perceptual_hash(thumbnail),
        amount=round(float(outlines.amount), 1),
        hands=description.regions[1:].tolist() if description else [],
    )
    return StoredPage(page, None if reason else outlines, description, thumbnail, partial(with_handwriting, of=page))


def with_handwriting(page: Page, *, of: Page) -> Page:
    page = replace(page, **{name: getattr(of, name) for name in TRACED_FIELDS}, matched=False, alone=False)
    return page if page.status == "indexed" else replace(page, group=None, group_name=None)


def put_pages(store: Store, described_by: Model, pages: Sequence[StoredPage]) -> None:
    """Store them, described again if the archive's model has changed since they were."""

    def again(model: Model, stored: StoredPage) -> StoredPage:
        if model.id == described_by.id or stored.outlines is None:
            return stored
        return replace(stored, description=model.describe(stored.outlines, earlier=stored.description))

    if pages:
        under_current_model(store, lambda model: store.put(model.id, [again(model, stored) for stored in pages]))


def fail_page(store: Store, task: Task, reason: str) -> IngestRecord:
    """Record the failure, unless the archive has a page that was once read well at this place."""
    page = replace(
        Page(**task), id=failure_id(task["source"], task["page"]), status="failed", reason=reason, ingested=now()
    )
    for earlier in store.find((at_places([(page.source, page.page)]), present("fingerprint")), limit=1):
        kept = f"{reason.rstrip('.')}. The archive keeps what it read earlier."
        return ingest_record(replace(page, id=earlier.id, reason=kept))
    under_current_model(store, lambda model: store.put(model.id, [StoredPage(page)]))
    return ingest_record(page)


def failure_id(source: str, page: int) -> str:
    """Not `page_id`, which a page of an upgraded archive may have taken with it to another place."""
    return page_id(f"failed\t{source}", page)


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


def now(timespec: str = "seconds") -> str:
    return datetime.now(UTC).isoformat(timespec=timespec)
