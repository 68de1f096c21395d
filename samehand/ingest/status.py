"""What an archive holds, and what failed to go in."""

import logging

from samehand.handwriting.ink.tracing import INK_VERSION
from samehand.ingest.adapt import last_adaptation
from samehand.records import StatusRecord, ingest_record
from samehand.store.copying import UNFINISHED
from samehand.store.filters import equal
from samehand.store.interface import Store

log = logging.getLogger(__name__)


def archive_status(store: Store, *, failures: int) -> StatusRecord:
    if source := store.state(UNFINISHED):
        log.warning(
            "This copy of %s is not whole yet. If it was cut short, run it again.", source.decode(errors="replace")
        )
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
