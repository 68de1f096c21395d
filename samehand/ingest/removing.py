"""Taking pages out of an archive."""

import os
from collections.abc import Sequence

from samehand.errors import UsageError
from samehand.page import Page
from samehand.records import RemovedRecord
from samehand.store.filters import Filter
from samehand.store.interface import Store
from samehand.store.selection import named_by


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
