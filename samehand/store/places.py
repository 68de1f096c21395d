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
    terms = page_terms(page) | {term("id", alias) for alias in page.aliases}
    for at, place in enumerate(places_of(page)):
        terms |= {place_term(place.address), size_term(place.size), stem_term(place)}
        if at:
            shown = {"source": place.source, "file": place.file_name, "fingerprint": place.fingerprint}
            terms |= {term(name, value) for name, value in shown.items()}
            terms.add(term("volume", page.shelfmark or place.volume))
    if page.picture:
        terms |= {picture_term(page.picture), hash_term(page.picture_hash[0])}
    return terms


# These begin with a character that no field's name does.


def place_term(address: Address) -> str:
    return f"\x01at {page_id(*address)}"


def size_term(size: int) -> str:
    return f"\x01size {size}"


def stem_term(place: Place) -> str:
    """The same for `0001.tif` and `0001.jpg` in one folder."""
    return f"\x01stem {page_id(os.path.splitext(place.source)[0], place.page)}"


def picture_term(picture: str) -> str:
    return f"\x01picture {picture}"


def hash_term(bits: int) -> str:
    return f"\x01hash {bits:x}"


def at_places(addresses: Iterable[Address]) -> Clause:
    """The pages that lie at any of these sources and page numbers."""
    return Clause(terms=tuple(term for each in addresses for term in (place_term(each), f"id\t{page_id(*each)}")))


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
