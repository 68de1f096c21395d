"""What an archive holds, and what failed to go in."""

from functools import cache

from samehand.handwriting.ink.tracing import INK_VERSION
from samehand.ingest.adapt import last_adaptation
from samehand.places import file_exists, places_of
from samehand.records import StatusRecord, ingest_record
from samehand.store.filters import equal, present
from samehand.store.interface import Store


def count_missing(store: Store) -> int:
    """Pages none of whose scans is where it was. A server is not asked, and bytes or arrays never had a place."""
    exists = cache(file_exists)
    pages = (places_of(page) for page in store.scan((present("fingerprint"),)))
    return sum(not any(all(map(exists, place.files)) for place in places) for places in pages)


def archive_status(store: Store, *, failures: int) -> StatusRecord:
    counts, last = store.counts("status"), last_adaptation(store)
    failed = (equal("status", "failed"),)
    versions = store.counts("ink_version", (~failed[0],))
    return StatusRecord(
        archive=store.location,
        pages=counts.get("indexed", 0),
        skipped=counts.get("skipped", 0),
        failed=counts.get("failed", 0),
        outdated=sum(pages for version, pages in versions.items() if version != str(INK_VERSION)),
        model=store.model_id(),
        adapted_at=last.pages if last else None,
        failures=[ingest_record(page) for page in store.find(failed, limit=failures)] if failures else [],
    )
