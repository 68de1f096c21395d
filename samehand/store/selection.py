"""From what people type, a filter or the name of a page, to the pages of an archive."""

import logging
import re

from samehand.errors import UsageError
from samehand.page import Page, page_id
from samehand.sources.reading import locate
from samehand.store.filters import Filter, Where, conditions, equal, inside, parse_filter, present
from samehand.store.interface import Store

log = logging.getLogger(__name__)

# These may be absent from every page, and still be a fair thing to ask for.
BUILT_IN_FIELDS = frozenset({"date", "writer", "collection", "shelfmark", "decade", "group", "hands", "label", "page"})


def archive_filter(store: Store, where: Where, text: str | None) -> Filter:
    """`parse_filter`, with a word about any field that no page has: it is most likely mistyped."""
    for field in {field for field, _ in conditions(where)} - BUILT_IN_FIELDS:
        if not store.find((present(field),), limit=1):
            described = store.find((~equal("status", "failed"),), limit=100)
            known = sorted({name for page in described for name in page.fields} | BUILT_IN_FIELDS | {"file", "volume"})
            log.warning("No page has a field called %r. Fields include: %s.", field, ", ".join(known))
    return parse_filter(where, text)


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
