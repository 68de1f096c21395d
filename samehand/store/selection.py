"""From what people type, a filter or the name of a page, to the pages of an archive."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from samehand.errors import NotFound, UsageError
from samehand.page import Page, decades_of
from samehand.sources.reading import locate
from samehand.store.filters import (
    INDEXED,
    MAX_CLAUSES,
    PAGE_FIELDS,
    RESERVED_FIELDS,
    WORD,
    Clause,
    Filter,
    Where,
    column_field,
    conditions,
    equal,
    file_words,
    fold,
    inside,
    parse_filter,
    present,
    starting,
    term,
)
from samehand.store.interface import Store
from samehand.store.places import at_places

MAX_FACET_VALUES = 100


def archive_filter(store: Store, where: Where, text: str | None) -> Filter:
    """`parse_filter`, refusing a field that no page has: it is mistyped, and would pass all the pages or none."""
    where = _readable_twice(where)
    for field in sorted({field for field, _ in conditions(where)} - RESERVED_FIELDS):
        if not store.find((present(field),), limit=1):
            described = store.find((~equal("status", "failed"),), limit=100)
            known = sorted({column_field(name) for page in described for name in page.fields} | PAGE_FIELDS)
            raise UsageError(f"No page has a field called {field!r}. Fields include: {', '.join(known)}.")
    return parse_filter(where, text)


def removal_filter(store: Store, where: Where, text: str | None) -> Filter:
    """Refuses what an unset shell variable leaves, since that may well pass every page."""
    where = _readable_twice(where)
    for field, value in conditions(where):
        if not value.replace("..", "").strip():
            raise UsageError(f"{field}={value}: a condition without a value cannot be used to remove pages.")
    if text is not None and not text.strip():
        raise UsageError("The text to look for is empty, so it cannot be used to remove pages.")
    return archive_filter(store, where, text)


def found_by(store: Store, typed: str | None, among: Filter = ()) -> Filter:
    """What a Find box takes: an id, a file's name, the beginnings of words, or any part of a writer's name.

    The first of these readings that finds a page counts.
    """
    if not (typed := (typed or "").strip()):
        return ()

    def readings() -> Iterator[Filter]:
        yield (Clause(terms=tuple(term(field, typed) for field in ("id", "group", "file"))),)
        for field, words in (("", WORD.findall(fold(typed))), ("file word", file_words(typed))):
            if 0 < len(words) <= MAX_CLAUSES:
                yield tuple(equal(field, word) for word in words)
                yield tuple(starting(field, word) for word in words)
        yield (equal("writer", *(name for name in store.counts("named_writer") if fold(typed) in fold(name))),)

    return next((each for each in readings() if store.find((INDEXED, *among, *each), limit=1)), (Clause(),))


def facet_counts(store: Store, where: Filter) -> dict[str, dict[str, int]]:
    """Indexed pages by writer, collection and decade. A page counts in every decade that its date allows."""
    chosen, decades = (INDEXED, *where), Counter[str]()
    for years, pages in sorted(store.counts("years", chosen).items()):
        decades.update(dict.fromkeys(map(str, decades_of(years)), pages))
    return {
        "writer": store.counts("named_writer", chosen, limit=MAX_FACET_VALUES),
        "collection": store.counts("collection", chosen, limit=MAX_FACET_VALUES),
        "decade": dict(decades.most_common(MAX_FACET_VALUES)),
    }


def _readable_twice(where: Where) -> Where:
    return where if isinstance(where, str | Mapping) else list(where)


def one_page(store: Store, given: str) -> Page:
    pages = {page.id: page for choice in named_by(given) for page in store.find(choice, limit=2)}
    if len(pages) > 1:
        raise UsageError(f"{given}: it has several pages in the archive. Choose one, as in FILE#page=2.")
    if not pages:
        raise NotFound(f"{given}: the archive has no such page.")
    return pages.popitem()[1]


def named_by(given: str) -> list[Filter]:
    source = locate(given)
    choices: list[Filter] = [(equal("source", source, given),), (inside(source),), (equal("id", given),)]
    if leaf := re.fullmatch(r"(.+)#page=(\d+)", given):
        choices.append((at_places([(locate(leaf[1]), int(leaf[2]))]),))
    return choices
