"""Finding a page by any of its places, by its content, or by an id that it once had."""

import os
from collections.abc import Iterable

from more_itertools import chunked

from samehand.page import Page, page_id
from samehand.places import Address, Place, places_of
from samehand.store.filters import Clause, equal, page_terms, term
from samehand.store.interface import Store

# Terms in one look-up.
BATCH = 2000


def stored_terms(page: Page) -> set[str]:
    """Those that people filter by, for every place, and those that this module looks for."""
    terms = page_terms(page) | identity_terms(page) | {term("id", alias) for alias in page.aliases}
    for place in places_of(page)[1:] if page.other_places else ():
        shown = {"source": place.source, "file": place.file_name, "volume": page.shelfmark or place.volume}
        terms |= {term(name, value) for name, value in shown.items()}
    return terms


def identity_terms(page: Page) -> set[str]:
    terms = {picture_term(page.picture), hash_term(page.picture_hash[0])} if page.picture else set()
    for place in places_of(page):
        terms.add(place_term(place.address))
        if place.fingerprint:
            terms |= {term("fingerprint", place.fingerprint), hint_term(place), stem_term(place)}
    return terms


# These begin with a character that no field's name does.


def place_term(address: Address) -> str:
    return f"\x01at {page_id(*address)}"


def hint_term(place: Place) -> str:
    """What a scan takes along when it moves, and costs nothing to find out: its size, or else its remote address."""
    return f"\x01hint {place.size or place.stamp}"


def stem_term(place: Place) -> str:
    """The same for `0001.tif` and `0001.jpg` in one folder."""
    return f"\x01stem {page_id(os.path.splitext(place.source)[0], place.page)}"


def picture_term(picture: str) -> str:
    return f"\x01picture {picture}"


def hash_term(bits: int) -> str:
    return f"\x01hash {bits:x}"


def at_places(addresses: Iterable[Address]) -> Clause:
    """The pages that lie at any of these sources and page numbers."""
    return Clause(terms=tuple(map(place_term, addresses)))


def with_terms(store: Store, terms: Iterable[str]) -> dict[str, Page]:
    """By id, the pages that have any of any number of terms."""
    clauses = (Clause(terms=tuple(batch)) for batch in chunked(dict.fromkeys(terms), BATCH))
    return {page.id: page for clause in clauses for page in store.scan((clause,))}


def pages_known_as(store: Store, ids: Iterable[str]) -> dict[str, Page]:
    """`Store.pages`, and under the id of a page that has been joined to another, that other page."""
    found = store.pages(wanted := list(dict.fromkeys(ids)))
    lost = set(wanted) - found.keys()
    joined = with_terms(store, equal("id", *lost).terms).values()
    return found | {alias: page for page in joined for alias in lost.intersection(page.aliases)}
