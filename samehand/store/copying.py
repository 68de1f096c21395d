"""Copying a whole archive to another store, of either kind, without the scans. This is also the backup."""

from contextlib import closing

from more_itertools import chunked

from samehand.errors import ArchiveError, UsageError
from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.progress import Progress, no_progress
from samehand.records import CopyRecord
from samehand.store.interface import Store, StoredPage
from samehand.store.models import under_current_model
from samehand.store.opening import open_store

# Names the source for as long as the copy is incomplete.
UNFINISHED = "unfinished-copy"
PAGES_PER_BATCH = 100
MATCHES_PER_BATCH = 2000


def copy_archive(source: Store, destination: str, progress: Progress = no_progress) -> CopyRecord:
    """The destination must be new or empty, or a copy of this archive that was cut short, which is then finished."""
    with closing(open_store(destination, create=True)) as target:
        if target.location == source.location:
            raise UsageError(f"{source.location}: an archive cannot be copied onto itself. Give another destination.")
        mark = source.location.encode(errors="surrogateescape")
        if target.state(UNFINISHED) != mark and target.count():
            raise ArchiveError(f"{target.location}: this archive holds pages already. Copy to a new folder or name.")
        target.put_state(UNFINISHED, mark)
        record = under_current_model(source, lambda model: _copy(source, target, model, progress))
        target.put_state(UNFINISHED, None)
        return record


def _copy(source: Store, target: Store, model: Model, progress: Progress) -> CopyRecord:
    for ids in chunked((page.id for page in target.scan()), MATCHES_PER_BATCH):
        kept = source.pages(ids) if target.model_id() == model.id else {}
        target.remove([id for id in ids if id not in kept])
    if target.model_id() != model.id:
        target.begin_refit(model)
        target.finish_refit(model.id, lambda ids: None)

    def copy_pages(pages: list[Page]) -> int:
        present = target.pages([page.id for page in pages])
        ids = [page.id for page in pages if present.get(page.id) != page]
        outlines, thumbnails = source.outlines(ids), source.thumbnails(ids)
        descriptions, wanted = source.descriptions(model.id, ids), source.pages(ids)
        whole = [
            StoredPage(page, outlines.get(id), descriptions.get(id), thumbnails.get(id)) for id, page in wanted.items()
        ]
        for stored in whole:
            if stored.page.status == "indexed" and stored.description is None:
                raise ArchiveError(f"{stored.page.source}: it changed while it was copied. Run the copy again.")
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
    for name in source.state_names():
        if name != UNFINISHED:
            target.put_state(name, source.state(name))
    return CopyRecord(source=source.location, destination=target.location, pages=done, matches=matches, model=model.id)
