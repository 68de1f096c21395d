"""What an archive holds, a stretch at a time: pages, failures and volumes."""

import os
from itertools import groupby

from samehand.errors import UsageError
from samehand.page import Page
from samehand.places import Place, places_of
from samehand.records import FailureList, Leaf, PageList, Run, VolumeRecord, VolumeSummary, ingest_record, page_record
from samehand.reports.names import base_name
from samehand.sources.files import natural_order
from samehand.store.filters import INDEXED, Filter, equal, inside
from samehand.store.interface import Store
from samehand.store.selection import facet_counts


def list_pages(store: Store, where: Filter, *, offset: int, limit: int, counts: bool) -> PageList:
    chosen = (INDEXED, *where)
    total = store.count(chosen)
    record = PageList(total=total, next_offset=next_offset(offset, limit, total), pages=[])
    record["pages"] = [page_record(page) for page in store.find(chosen, offset=offset, limit=limit)]
    if counts:
        record["counts"] = facet_counts(store, where)
    return record


def list_failures(store: Store, status: str | None, *, offset: int, limit: int) -> FailureList:
    if status not in (None, "failed", "skipped"):
        raise UsageError(f"The status is {status!r}, and must be failed or skipped.")
    chosen = (equal("status", status) if status else equal("status", "failed", "skipped"),)
    total = store.count(chosen)
    return FailureList(
        total=total,
        next_offset=next_offset(offset, limit, total),
        pages=[ingest_record(page) for page in store.find(chosen, offset=offset, limit=limit)],
    )


def summarise_volumes(store: Store, counts: dict[str, int]) -> list[VolumeSummary]:
    return [
        VolumeSummary(volume=volume, pages=pages, first=first.id)
        for volume, pages in counts.items()
        for first in store.find((INDEXED, equal("volume", volume)), limit=1)
    ]


def largest_volumes(store: Store, limit: int) -> list[VolumeSummary]:
    """A loose scan is its own volume, and is not listed."""
    counts = store.counts("volume", (INDEXED,), limit=limit)
    return summarise_volumes(store, {volume: pages for volume, pages in counts.items() if pages > 1})


def volume_of(store: Store, page: Page, *, offset: int | None, limit: int) -> VolumeRecord:
    """Every leaf, with writing or not. Without an offset, the stretch that holds the page."""
    pages = {leaf.id: leaf for leaf in store.scan((equal("volume", page.volume),))}
    # A file that could not even be listed has no volume of its own.
    unlisted = store.scan((equal("status", "failed"), inside(page.volume)))
    pages |= {leaf.id: leaf for leaf in unlisted if not leaf.volume and os.path.dirname(leaf.source) == page.volume}
    # Blank leaves with equal pixels are one page in several places. A master and its JPEG are one leaf.
    placed = {
        (natural_order(os.path.splitext(place.source)[0]), place.page, each.id): (each, place)
        for each in pages.values()
        for place in reversed(_places_in(page.volume, each))
    }
    order = [placed[key] for key in sorted(placed)]
    if offset is None:
        offset = next((at for at, (each, _) in enumerate(order) if each.id == page.id), 0) // max(limit, 1) * limit
    leaves = [_leaf(*each) for each in order[offset:][:limit]]
    return VolumeRecord(
        volume=page.volume,
        offset=offset,
        total=len(order),
        next_offset=next_offset(offset, limit, len(order)),
        pages=leaves,
        runs=[_run(list(run)) for _, run in groupby(leaves, lambda leaf: (leaf["group"], leaf["status"]))],
    )


def _places_in(volume: str, page: Page) -> list[Place]:
    """Under a shelfmark, those that lie with its first: the others are copies."""
    places = places_of(page)
    return [place for place in places if place.volume == (places[0].volume if page.shelfmark else volume)] or places[:1]


def _leaf(page: Page, place: Place) -> Leaf:
    return Leaf(
        id=page.id,
        name=place.label or (f"page {place.page}" if place.origin.get("pages", 1) > 1 else base_name(place.source)),
        group=page.group,
        group_name=page.group_name,
        writer=page.named_writer,
        status=page.status,
        reason=page.reason,
    )


def _run(leaves: list[Leaf]) -> Run:
    first, names = leaves[0], (leaf["group_name"] or leaf["writer"] for leaf in leaves if leaf["group"])
    return Run(
        first=first["name"],
        last=leaves[-1]["name"],
        pages=len(leaves),
        group=first["group"],
        writer=next(filter(None, names), None),
        status=first["status"],
    )


def next_offset(offset: int, limit: int, total: int) -> int | None:
    if offset < 0 or limit < 1:
        raise UsageError(f"The offset is {offset} and the limit {limit}. They must be at least 0 and 1.")
    return offset + limit if offset + limit < total else None
