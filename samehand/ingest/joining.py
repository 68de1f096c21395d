"""Making one page of two that are one sheet. When in doubt they stay two, and a search calls one a duplicate."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from samehand.errors import ArchiveError
from samehand.ingest.page_job import with_handwriting
from samehand.page import CATALOGUE_FIELDS, GROUP_FIELDS, Page
from samehand.places import Place, file_exists, places_of, with_places
from samehand.store.filters import INDEXED, Clause, equal, term
from samehand.store.interface import Store, StoredPage
from samehand.store.models import under_current_model
from samehand.store.pictures import hashes_agree, near_hashes, same_picture
from samehand.store.places import hash_term, identity_terms, picture_term, place_term, stem_term, with_terms

# For each new page. Only a pile of one printed form has more, and those are all different sheets.
MAX_LOOKALIKES = 8
# Of a file's leaves, those nearest by signature, which a changed leaf is laid against.
MAX_NEAREST = 4
# Of the writing on the fuller scan. One with less shows a part of the sheet, and is a page of its own.
MIN_SHARE = 0.6


def possible_twins(store: Store, pages: Sequence[tuple[Page, Place]]) -> list[set[str]]:
    """For each page and the place where it has just been found, the ids of others that may be the same sheet."""
    exact = [{term("fingerprint", place.fingerprint), place_term(place.address)} for _, place in pages]
    near = [set[str]() for _ in pages]
    for (page, place), own, probes in zip(pages, exact, near, strict=True):
        if page.status == "indexed" and page.picture:
            own |= {picture_term(page.picture), stem_term(place)}
            probes.update(map(hash_term, near_hashes(page.picture_hash)))
    found = with_terms(store, set().union(*exact))
    others = (Clause(terms=tuple(set().union(*near))), ~equal("id", *found))
    found |= {page.id: page for page in store.find(others, limit=MAX_LOOKALIKES * len(pages))}
    having = defaultdict(list)
    for page in found.values():
        for each in identity_terms(page) if page.fingerprint else ():
            having[each].append(page)
    twins = []
    for (page, _), own, probes in zip(pages, exact, near, strict=True):
        alike = (other for each in probes & having.keys() for other in having[each])
        ids = {other.id for other in alike if hashes_agree(page.picture_hash, other.picture_hash)}
        twins.append({*sorted(ids)[:MAX_LOOKALIKES], *(other.id for each in own for other in having[each])} - {page.id})
    return twins


def vanished_namesakes(store: Store, file_name: str) -> set[str]:
    """The files of this name that the archive has pages from, and that are no longer where they were."""
    places = (place for page in store.scan((INDEXED, equal("file", file_name))) for place in places_of(page))
    sources = {place.source for place in places if place.file_name == file_name and place.source in place.files}
    return {source for source in sources if not file_exists(source)}


def nearest_leaves(store: Store, page: Page, sources: Collection[str]) -> set[str]:
    """In a file that has been bound again, a leaf may have both moved and been scanned again."""

    def nearest(model_id: str) -> set[str]:
        where = (INDEXED, equal("source", *sources), ~equal("id", page.id))
        own = store.descriptions(model_id, [page.id]).values()
        found = (store.nearest_by_signature(model_id, each.short[:1], where, MAX_NEAREST) for each in own)
        return {candidate.page.id for candidates in found for candidate in candidates}

    return under_current_model(store, lambda model: nearest(model.id))


def are_one_sheet(store: Store, page: Page, place: Place, other: Page) -> bool:
    """Copies of one scan are, wherever they lie. Two scans are only if one takes the other's place, or its name."""
    from samehand.verification.duplicates import same_sheet  # here, since most ingests never ask

    theirs = places_of(other)
    if {each.fingerprint for each in places_of(page)} & {each.fingerprint for each in theirs}:
        return True
    if not page.status == other.status == "indexed":
        return False
    if page.picture and (page.picture, page.width, page.height) == (other.picture, other.width, other.height):
        return True
    earlier = [each for each in theirs if each.file_name == place.file_name and each.since < place.since]
    replaces = any(each.source == place.source or not each.exists() for each in earlier)
    namesake = stem_term(place) in map(stem_term, theirs)
    whole = min(page.amount, other.amount) >= MIN_SHARE * max(page.amount, other.amount)
    ids = [page.id, other.id]
    with suppress(ValueError, KeyError):  # a part that is damaged, or has just been removed
        if (whole and (replaces or namesake)) or same_picture(*map(store.thumbnails(ids).__getitem__, ids)):
            return same_sheet(*map(store.outlines(ids).__getitem__, ids))
    return False


def join(store: Store, page: Page, place: Place, other: Page) -> Page:
    """The older page keeps its id and takes all that the other has. The handwriting is that of the best scan.

    The other is removed last, so a join that is cut short leaves two pages at one place, and is done again.
    """
    kept, gone = sorted((page, other), key=lambda each: (each.added, min(at.address for at in places_of(each))))

    def is_live(each: Place) -> bool:
        return each.exists() and (each.source != place.source or each == place)

    best = next(filter(is_live, places_of(combined(kept, gone))), place)
    winner = page if best in places_of(page) else other
    if winner is kept or not winner.ink_key or (winner.ink_key == kept.ink_key):
        store.update({kept.id: lambda now: combined(now, gone)})
    else:
        _move_handwriting(store, gone, combined(kept, gone), [gone])
    store.remove([gone.id])
    return store.pages([kept.id]).get(kept.id, kept)


def renamed(store: Store, page: Page, ids: Sequence[str]) -> Page:
    """The page under the first of the ids. Its own and the others become its aliases."""
    record = replace(page, id=ids[0], aliases=sorted({page.id, *page.aliases, *ids[1:]} - {ids[0]}))
    _move_handwriting(store, page, record, [])
    store.remove([page.id])
    return record


def _move_handwriting(store: Store, page: Page, record: Page, joined: Iterable[Page]) -> None:
    """From the page to the one with the record's id, which takes in the `joined` pages if it is there."""

    def over(now: Page) -> Page:
        for each in joined:
            now = combined(now, each)
        return with_handwriting(now, of=page)

    def move(model_id: str) -> None:
        ids = [page.id]
        outlines, description = store.outlines(ids).get(page.id), store.descriptions(model_id, ids).get(page.id)
        if page.status == "indexed" and (outlines is None or description is None):
            raise ArchiveError(f"{page.source}: it was removed while it was being ingested. Ingest it again.")
        thumbnail = store.thumbnails(ids).get(page.id)
        store.put(model_id, [StoredPage(with_handwriting(record, of=page), outlines, description, thumbnail, over)])

    under_current_model(store, lambda model: move(model.id))


def combined(kept: Page, gone: Page) -> Page:
    """Where both lay at one place, the later finding stands."""
    places = sorted([*places_of(kept), *places_of(gone)], key=lambda place: place.since)
    takes_entry = not kept.catalogue and (gone.catalogue or not kept.fields)
    taken = [*(CATALOGUE_FIELDS if takes_entry else ()), *(() if kept.group or kept.decided_writer else GROUP_FIELDS)]
    page = replace(
        kept,
        **{name: getattr(gone, name) for name in taken},
        aliases=sorted({*kept.aliases, gone.id, *gone.aliases} - {kept.id}),
        text=kept.text or gone.text,
    )
    return with_places(page, {place.address: place for place in places}.values())
