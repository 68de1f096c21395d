"""Name the writer of a sample, or say that it is unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from samehand.errors import UsageError
from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.records import Candidate, IdentifyRecord, Region
from samehand.search.known_hands import ATTESTED
from samehand.search.queries import Query, QueryInput, answer_each, answer_pooled, check_region, own_pages
from samehand.search.ranking import rank
from samehand.store.filters import INDEXED, Filter, equal
from samehand.store.interface import Store
from samehand.store.models import under_current_model
from samehand.verification.calibration import load_cohort
from samehand.verification.cohort import Cohort
from samehand.verification.hits import Asked
from samehand.verification.samples import MAX_POOLED, Sample, closest_parts, pool_writings
from samehand.verification.stored import stored_parts
from samehand.verification.verdicts import judge

# By how much the best writer must outscore another who is confirmed too, in log10 likelihood ratios.
CLEAR_LEAD = 1.0


@dataclass(frozen=True)
class Lineup:
    """One query against the archive's named writers."""

    store: Store
    model: Model
    cohort: Cohort
    asked: Asked
    where: Filter
    writers: int

    def candidate(self, nearest: Page) -> tuple[float, Candidate] | None:
        """How far the writer of this page passes the threshold, and the verdict.

        Every writer is allowed the same chance of being named wrongly. Their pages are pooled without regard to the
        query. Their nearest page is tried too, in case they have several styles, but must allow for having been picked
        from all of theirs.
        """
        own = (*self.where, equal("candidate_writer", nearest.candidate_writer))
        count = self.store.count(own)
        offsets = {count * step // MAX_POOLED for step in range(MAX_POOLED)}
        spread = [page for offset in sorted(offsets) for page in self.store.find(own, offset=offset, limit=1)]
        parts = stored_parts(self.store, self.model, [nearest, *spread])
        usable = {
            page_id: closest_parts(self.asked.parts, each)[1]
            for page_id, each in parts.items()
            if not self.asked.is_scan_of(self.store, page_id, each)
        }
        tries = []
        for pages, picked_from in [(spread, 1), ([nearest], count)][: 1 if count == 1 else 2]:
            if pages := [page for page in pages if page.id in usable]:
                pair = closest_parts(self.asked.parts, [pool_writings([usable[page.id] for page in pages])])
                finding = judge(self.cohort, *pair, rivals=self.writers, tries=picked_from)
                tries.append((finding.score - finding.threshold if finding.measured else -float("inf"), finding, pages))
        if not tries:
            return None
        margin, finding, pages = max(tries, key=lambda each: each[0])
        return margin, Candidate(
            writer=nearest.attested_writer or "",
            verdict=finding.verdict,
            log10_lr=finding.log10_lr,
            strength=finding.strength,
            reason=finding.reason,
            pages=count,
            compared=[{"id": page.id, "source": page.source, "page": page.page} for page in pages],
        )


def identify(
    store: Store, queries: Sequence[QueryInput], *, pool: bool = False, region: Region | None = None, top: int = 5
) -> Iterator[IdentifyRecord]:
    """A record for each query page; with `pool`, one for all that can be read. `top` writers are weighed."""
    if top < 1:
        raise UsageError(f"top must be 1 or more, and is {top}.")
    region, writers = check_region(region), len(store.counts("named_writer", (INDEXED, ATTESTED)))

    def answer(pages: Sequence[Query]) -> IdentifyRecord:
        return under_current_model(store, lambda model: _identify(store, model, pages, writers, top))

    if pool:
        records = answer_pooled(store, queries, answer, region)
    else:
        records = answer_each(store, queries, lambda query: dict(answer([query])), region)
    return cast(Iterator[IdentifyRecord], records)


def _identify(store: Store, model: Model, queries: Sequence[Query], writers: int, top: int) -> IdentifyRecord:
    record = IdentifyRecord(query=queries[0].name, page=queries[0].page, writer=None, candidates=[], model=model.id)
    if not writers:
        return record | {"reason": "no page of the archive has a writer: ingest with --metadata, or name a group"}
    samples = [Sample(query.outlines, query.describe(store, model)) for query in queries if len(query.outlines)]
    if not samples:
        return record | {"reason": "no handwriting was found"}
    where = (INDEXED, ATTESTED, ~own_pages(queries))
    lineup = Lineup(store, model, load_cohort(store), Asked(samples), where, writers)
    descriptions = [sample.description for sample in samples]
    # At least two, or a tie between two writers would go unseen.
    nearest = rank(store, model, descriptions, where=where, top=max(top, 2), one_per="writer")
    weighed = sorted(filter(None, (lineup.candidate(hit.page) for hit in nearest)), key=lambda each: -each[0])
    record["candidates"] = [candidate for _, candidate in weighed[:top]]
    confirmed = [(margin, candidate) for margin, candidate in weighed if candidate["verdict"] == "same"]
    if not confirmed:
        doubt = weighed[0][1]["reason"] if weighed else None
        return record | {"reason": doubt or "no named writer's pages are in this hand"}
    if len(confirmed) > 1 and confirmed[0][0] - confirmed[1][0] < CLEAR_LEAD:
        return record | {"reason": f"it fits both {confirmed[0][1]['writer']} and {confirmed[1][1]['writer']}"}
    return record | {"writer": confirmed[0][1]["writer"], "reason": None}
