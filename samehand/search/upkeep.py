"""Looking after an archive: what it holds, and taking pages out of it."""

import logging
import os
import re
from collections.abc import Sequence

from samehand.errors import UsageError
from samehand.handwriting.ink import INK_VERSION
from samehand.ingest.adapt import last_adaptation
from samehand.ingest.sources import locate
from samehand.records import RemovedRecord, StatusRecord, ingest_record
from samehand.search.copying import UNFINISHED
from samehand.search.filters import Filter, Where, conditions, equal, inside, parse_filter, present
from samehand.search.pages import Page, page_id
from samehand.search.store import Store

log = logging.getLogger(__name__)

# These may be absent from every page, and still be a fair thing to ask for.
BUILT_IN_FIELDS = frozenset({"date", "writer", "collection", "shelfmark", "decade", "group", "hands", "label", "page"})


def archive_status(store: Store, *, failures: int) -> StatusRecord:
    if source := store.state(UNFINISHED):
        log.warning(
            "This copy of %s is not whole yet. If it was cut short, run it again.", source.decode(errors="replace")
        )
    counts, last = store.counts("status"), last_adaptation(store)
    failed = (equal("status", "failed"),)
    versions = store.counts("ink_version", (~failed[0],))
    return StatusRecord(
        archive=store.location,
        pages=counts.get("indexed", 0),
        skipped=counts.get("skipped", 0),
        failed=counts.get("failed", 0),
        outdated=sum(pages for version, pages in versions.items() if version != str(INK_VERSION)),
        model=store.model_id(),
        adapted_at=last.pages if last else None,
        failures=[ingest_record(page) for page in store.find(failed, limit=failures)] if failures else [],
    )


def archive_filter(store: Store, where: Where, text: str | None) -> Filter:
    """`parse_filter`, with a word about any field that no page has: it is most likely mistyped."""
    for field in {field for field, _ in conditions(where)} - BUILT_IN_FIELDS:
        if not store.find((present(field),), limit=1):
            described = store.find((~equal("status", "failed"),), limit=100)
            known = sorted({name for page in described for name in page.fields} | BUILT_IN_FIELDS | {"file", "volume"})
            log.warning("No page has a field called %r. Fields include: %s.", field, ", ".join(known))
    return parse_filter(where, text)


def remove_pages(store: Store, sources: Sequence[str | os.PathLike[str]], where: Filter) -> list[RemovedRecord]:
    """The scans themselves are not touched, and need not exist any more."""
    if not sources and not where:
        raise UsageError("Say what to remove: files, folders, addresses or page ids, or a condition.")
    if any(clause.negated for clause in where):
        # It is what an unset shell variable leaves, and it may well pass every page.
        raise UsageError("A condition without a value cannot be used to remove pages. Give the value.")
    pages: dict[str, Page] = {}
    missing = []
    for given in (os.fspath(source) for source in sources):
        if not given:
            raise UsageError("An empty path names nothing to remove.")
        found = [page for choice in named_by(given) for page in store.scan((*choice, *where))]
        if not found:
            missing.append(RemovedRecord(source=given, page=None, status="missing"))
        pages |= {page.id: page for page in found}
    if not sources:
        pages = {page.id: page for page in store.scan(where)}
    store.remove(list(pages))
    return [RemovedRecord(source=p.source, page=p.page or None, status="removed") for p in pages.values()] + missing


def one_page(store: Store, given: str) -> Page:
    pages = {page.id: page for choice in named_by(given) for page in store.find(choice, limit=2)}
    if len(pages) > 1:
        raise UsageError(f"{given}: it has several pages in the archive. Choose one, as in FILE#page=2.")
    if not pages:
        raise UsageError(f"{given}: the archive has no such page.")
    return pages.popitem()[1]


def named_by(given: str) -> list[Filter]:
    source = locate(given)
    choices: list[Filter] = [(equal("source", source, given),), (inside(source),), (equal("id", given),)]
    if leaf := re.fullmatch(r"(.+)#page=(\d+)", given):
        choices.append((equal("id", page_id(locate(leaf[1]), int(leaf[2]))),))
    return choices
