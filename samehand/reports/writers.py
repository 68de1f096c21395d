"""What is known of each candidate writer. The store counts it, so no large group is read page by page."""

from collections import Counter
from typing import get_args

from samehand.errors import NotFound
from samehand.page import WriterFrom, decades_of
from samehand.records import Dated, NameSource, WriterList, WriterProfile, WriterRecord
from samehand.reports.listings import next_offset, summarise_volumes
from samehand.reports.names import base_name
from samehand.store.filters import Filter, equal, present
from samehand.store.interface import Store
from samehand.writers.decisions import checks, history

MAX_NAMED = 3  # of a group's collections, and of its catalogue names, in a list of groups
MAX_LISTED = 50  # of its collections, volumes and names, in its profile
MAX_READ = 200  # of its pages, for the catalogue's names that people have overruled


def list_writers(store: Store, where: Filter, *, offset: int, limit: int) -> WriterList:
    ids = list(store.counts("group", where))
    return WriterList(
        total=len(ids),
        next_offset=next_offset(offset, limit, len(ids)),
        groups=[writer_record(store, group) for group in ids[offset:][:limit]],
    )


def writer_record(store: Store, group: str) -> WriterRecord:
    members = (equal("group", group),)
    if not (first := store.find(members, limit=1)):
        raise NotFound(f"The archive has no group {group}. It may have been merged into another.")
    names = store.counts("named_writer", (*members, equal("writer_from", "catalogue")), limit=MAX_NAMED)
    dates = store.counts("years", members)
    years = sorted(int(year) for each in dates for year in each.split("/"))
    return WriterRecord(
        id=group,
        name=first[0].group_name,
        pages=store.count(members),
        example=first[0].id,
        catalogued_as=[name for name in names if name != first[0].group_name],
        collections=list(store.counts("collection", members, limit=MAX_NAMED)),
        decades=sorted({decade for each in dates for decade in decades_of(each)}),
        years=years[:1] + years[-1:],
    )


def writer_profile(store: Store, group: str) -> WriterProfile:
    members = (equal("group", group),)
    record, volumes = writer_record(store, group), store.counts("volume", members)
    names = [name for source in get_args(WriterFrom) for name in _names(store, group, source)]
    standing = {each["name"] for each in names if each["writer_from"] == "catalogue"}
    return WriterProfile(
        **record,
        timeline=[
            Dated(years=[int(year) for year in years.split("/")], pages=pages)
            for years, pages in sorted(store.counts("years", members).items())
        ],
        pages_by_collection=store.counts("collection", members, limit=MAX_LISTED),
        volumes=summarise_volumes(store, dict(list(volumes.items())[:MAX_LISTED])),
        volume_count=len(volumes),
        names=[*names, *(each for each in _overruled(store, group) if each["name"] not in standing)],
        checked=dict(Counter(checks(store, store.ids(members)).values())),
    )


def _names(store: Store, group: str, source: WriterFrom) -> list[NameSource]:
    chosen = (equal("group", group), equal("writer_from", source))
    names = []
    for name, pages in store.counts("named_writer", chosen, limit=MAX_LISTED).items():
        names.append(NameSource(name=name, writer_from=source, pages=pages))
        if source == "catalogue":
            for page in store.find((*chosen, equal("writer", name)), limit=1):
                names[-1]["catalogue"] = base_name(page.catalogue or page.volume)
        elif source == "person":
            giving = [each for each in history(store, group=group) if each["name"] == name and not each["withdrawn"]]
            for each in [each for each in giving if each["kind"] == "name"][:1] or giving[:1]:
                names[-1].update({"decision": each["id"], "when": each["when"], "note": each["note"]})
    return names


def _overruled(store: Store, group: str) -> list[NameSource]:
    pages = store.find(
        (equal("group", group), present("catalogue_file"), equal("writer_from", "person")), limit=MAX_READ
    )
    files = {page.writer: base_name(page.catalogue) for page in pages if page.writer not in (None, page.named_writer)}
    return [
        NameSource(name=str(name), writer_from="catalogue", pages=0, catalogue=file) for name, file in files.items()
    ]
