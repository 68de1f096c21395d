"""What an archive holds, a stretch at a time: pages, failures, volumes and candidate writers."""

from samehand.errors import NotFound, UsageError
from samehand.page import Page
from samehand.records import (
    FailureList,
    Leaf,
    PageList,
    VolumeRecord,
    VolumeSummary,
    WriterList,
    WriterRecord,
    ingest_record,
    page_record,
)
from samehand.reports.exhibits import base_name
from samehand.search.searching import FACETS, MAX_FACET_VALUES
from samehand.sources.files import natural_order
from samehand.store.filters import INDEXED, Filter, equal
from samehand.store.interface import Store

MAX_LISTED = 3  # of a group's collections, and of its catalogue names


def list_pages(store: Store, where: Filter, *, offset: int, limit: int, counts: bool) -> PageList:
    chosen = (INDEXED, *where)
    total = store.count(chosen)
    record = PageList(total=total, next_offset=_next_offset(offset, limit, total), pages=[])
    record["pages"] = [page_record(page) for page in store.find(chosen, offset=offset, limit=limit)]
    if counts:
        record["counts"] = {name: store.counts(field, chosen, limit=MAX_FACET_VALUES) for name, field in FACETS.items()}
    return record


def list_failures(store: Store, *, offset: int, limit: int) -> FailureList:
    total = store.count((~INDEXED,))
    return FailureList(
        total=total,
        next_offset=_next_offset(offset, limit, total),
        pages=[ingest_record(page) for page in store.find((~INDEXED,), offset=offset, limit=limit)],
    )


def largest_volumes(store: Store, limit: int) -> list[VolumeSummary]:
    return [
        VolumeSummary(volume=volume, pages=pages, first=first.id)
        for volume, pages in store.counts("volume", (INDEXED,), limit=limit).items()
        for first in store.find((INDEXED, equal("volume", volume)), limit=1)
    ]


def volume_of(store: Store, page: Page, *, offset: int | None, limit: int) -> VolumeRecord:
    """Without an offset, the stretch that holds the page."""
    leaves = sorted(
        (natural_order(leaf.source), leaf.page, leaf.id, _leaf_name(leaf), leaf.group, leaf.group_name)
        for leaf in store.scan((INDEXED, equal("volume", page.volume)))
    )
    if offset is None:
        offset = next((at for at, leaf in enumerate(leaves) if leaf[2] == page.id), 0) // max(limit, 1) * limit
    return VolumeRecord(
        volume=page.volume,
        offset=offset,
        total=len(leaves),
        next_offset=_next_offset(offset, limit, len(leaves)),
        pages=[
            Leaf(id=id_, name=name, group=group, group_name=group_name)
            for *_, id_, name, group, group_name in leaves[offset:][:limit]
        ],
    )


def list_writers(store: Store, where: Filter, *, offset: int, limit: int) -> WriterList:
    ids = list(store.counts("group", where, limit=offset + limit + 1))
    return WriterList(
        next_offset=_next_offset(offset, limit, len(ids)),
        groups=[writer_record(store, group) for group in ids[offset:][:limit]],
    )


def writer_record(store: Store, group: str) -> WriterRecord:
    members = (equal("group", group),)
    if not (first := store.find(members, limit=1)):
        raise NotFound(f"The archive has no group {group}. It may have been merged into another.")
    names = store.counts("named_writer", (*members, equal("writer_from", "catalogue")), limit=MAX_LISTED)
    return WriterRecord(
        id=group,
        name=first[0].group_name,
        pages=store.count(members),
        example=first[0].id,
        catalogued_as=[name for name in names if name != first[0].group_name],
        collections=list(store.counts("collection", members, limit=MAX_LISTED)),
        decades=sorted(map(int, store.counts("decade", members))),
    )


def _next_offset(offset: int, limit: int, total: int) -> int | None:
    if offset < 0 or limit < 1:
        raise UsageError(f"The offset is {offset} and the limit {limit}. They must be at least 0 and 1.")
    return offset + limit if offset + limit < total else None


def _leaf_name(page: Page) -> str:
    return page.label or (f"page {page.page}" if page.origin.get("pages", 1) > 1 else base_name(page.source))
