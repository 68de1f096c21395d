"""Asking by what the archive already holds: a page's id, a group's id or a writer's name."""

import os
from dataclasses import dataclass
from typing import TypeAlias

from samehand.addresses import is_url
from samehand.errors import InputError
from samehand.page import Page
from samehand.search.queries import QueryInput, StoredQuery
from samehand.store.filters import INDEXED, Clause, equal
from samehand.store.interface import Store
from samehand.verification.stored import typical_pages

# An inferred name is never evidence.
ATTESTED = equal("writer_from", "person", "catalogue")


@dataclass(frozen=True)
class HandQuery:
    """A group of the archive by its id, or the pages that a person or the catalogue gives to a writer."""

    name: str

    def pages(self, store: Store) -> list[Page]:
        """Raises InputError if there are none, or if the name is that of several writers."""
        if pages := list(store.scan((INDEXED, equal("group", self.name)))):
            return pages
        if not (pages := list(store.scan((INDEXED, ATTESTED, equal("writer", self.name))))):
            raise InputError(f"{self.name}: the archive has no such group or writer.")
        # Filters ignore accents, which may tell two writers apart.
        pages = [page for page in pages if page.attested_writer == self.name] if _several(pages) else pages
        if not pages or _several(pages):
            raise InputError(f"{self.name}: several writers have this name. Search by the id of a group or a page.")
        return pages


SearchInput: TypeAlias = "QueryInput | HandQuery"


def typical_queries(pages: list[Page]) -> list[StoredQuery]:
    return [StoredQuery(page.id) for page in typical_pages(pages)]


def as_typed(store: Store, given: SearchInput) -> SearchInput:
    """Text that is no file or address may be an id or a name."""
    if not isinstance(given, str) or is_url(given) or os.path.lexists(given.partition("#")[0]):
        return given

    def held(clause: Clause) -> bool:
        return bool(store.find((INDEXED, clause), limit=1))

    if held(equal("id", given)):
        return StoredQuery(given)
    return HandQuery(given) if held(equal("group", given)) or held(equal("writer", given)) else given


def _several(pages: list[Page]) -> bool:
    return len({page.writer_key for page in pages}) > 1
