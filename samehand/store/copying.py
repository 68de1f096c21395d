"""Copying a whole archive to another store, of either kind, without the scans. This is also the backup."""

from contextlib import closing

from more_itertools import chunked

from samehand.errors import ArchiveError, UsageError
from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.progress import Progress, no_progress
from samehand.records import CopyRecord
from samehand.store.interface import FORMAT_VERSION, Store, StoredPage
from samehand.store.migration import LEFT_TO_DO, upgraded
from samehand.store.models import under_current_model
from samehand.store.opening import UNFINISHED_COPY, open_as_it_is, require_whole, upgrade
from samehand.store.removed import REMOVED
from samehand.store.uploads import copy_uploads, relocated

PAGES_PER_BATCH = 100
MATCHES_PER_BATCH = 2000


def copy_archive(location: str, destination: str, progress: Progress = no_progress) -> CopyRecord:
    """The destination must be new or empty, or a copy of this archive that was cut short, which is then finished.

    The source is only read. If it has the earlier format it keeps that, and the copy is upgraded.
    """
    with closing(open_as_it_is(location)) as source:
        require_whole(source)
        mark = source.location.encode(errors="surrogateescape")
        with closing(open_as_it_is(destination, create=True, state={UNFINISHED_COPY: mark})) as target:
            if target.location == source.location:
                raise UsageError(f"{source.location}: an archive cannot be copied onto itself. Give another place.")
            if target.state(UNFINISHED_COPY) != mark and (target.count() or _has_history(target)):
                raise ArchiveError(
                    f"{target.location}: this archive holds pages already, or has done. Copy to a new folder or name."
                )
            upgrade(target)
            target.put_state(UNFINISHED_COPY, mark)
            record = under_current_model(source, lambda model: _copy(source, target, model, progress))
            target.put_state(UNFINISHED_COPY, None)
            return record


def _has_history(store: Store) -> bool:
    """Decisions outlive the pages that were removed."""
    return any(name.startswith(REMOVED) for name in store.state_names())


def _copy(source: Store, target: Store, model: Model, progress: Progress) -> CopyRecord:
    for ids in chunked((page.id for page in target.scan()), MATCHES_PER_BATCH):
        kept = source.pages(ids) if target.model_id() == model.id else {}
        target.remove([id for id in ids if id not in kept])
    if target.model_id() != model.id:
        target.begin_refit(model)
        target.finish_refit(model.id, lambda ids: None)

    moves = copy_uploads(source.location, source.scan(), target.location)

    def record_of(page: Page, thumbnail: bytes | None) -> Page:
        return relocated(page if source.format == FORMAT_VERSION else upgraded(page, thumbnail), moves)

    def copy_pages(pages: list[Page]) -> int:
        present = target.pages([page.id for page in pages])
        ids = [page.id for page in pages if present.get(page.id) != page]
        outlines, thumbnails = source.outlines(ids), source.thumbnails(ids)
        descriptions, wanted = source.descriptions(model.id, ids), source.pages(ids)
        whole = [
            StoredPage(record_of(page, thumbnails.get(id)), outlines.get(id), descriptions.get(id), thumbnails.get(id))
            for id, page in wanted.items()
        ]
        for stored in whole:
            if stored.page.status == "indexed" and (stored.description is None or stored.outlines is None):
                raise ArchiveError(
                    f"{stored.page.source}: it changed while it was copied, or part of it is missing. "
                    "Copy again, or run `samehand check`."
                )
        target.put(model.id, whole)
        return len(pages)

    done, total = 0, source.count()
    for count in each_in_order(copy_pages, chunked(source.scan(), PAGES_PER_BATCH)):
        done += count
        progress("Copying pages", done, max(done, total))
    matches = 0
    for batch in chunked(source.matches(), MATCHES_PER_BATCH):
        target.put_matches(batch)
        matches += len(batch)
    for name in {*source.state_names(), *target.state_names()} - {UNFINISHED_COPY}:
        target.put_state(name, source.state(name))
    for name in LEFT_TO_DO if source.format != FORMAT_VERSION else ():
        target.put_state(name, b"")
    return CopyRecord(source=source.location, destination=target.location, pages=done, matches=matches, model=model.id)
