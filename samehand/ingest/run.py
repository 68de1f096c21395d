"""One ingest, from listing to the refit. Stopped at any point, it goes on from there when run again."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import cast

from samehand.addresses import is_url
from samehand.catalogue.entries import Catalogue
from samehand.errors import InputError, NoWorker
from samehand.ingest.adapt import adapt_if_due
from samehand.ingest.cataloguing import Rows, apply_catalogue
from samehand.ingest.page_job import Batch, Task, now
from samehand.ingest.planning import Holdings, Plan, is_mistyped
from samehand.ingest.pruning import Seen, forget_failures, prune
from samehand.ingest.runner import Runner
from samehand.ingest.settling import Arrival, Settling
from samehand.page import WHOLE_FILE, Page
from samehand.places import LOOSE_MARK, Place, first_place
from samehand.progress import Progress
from samehand.records import Image, IngestRecord, ReadRecord, ingest_record
from samehand.sources.reading import PageSource, Unreadable, list_pages, locate, open_query
from samehand.store.filters import equal, present
from samehand.store.interface import Store
from samehand.store.models import load_model, under_current_model
from samehand.store.places import pages_known_as
from samehand.verification.calibration import calibrate

log = logging.getLogger(__name__)

# Pages between two reports of progress while listing.
LISTING_STEP = 200
# Pages that are settled together, once an ingest is under way.
MAX_SETTLED = 48
# Begins the name of a state that is there while an ingest of some inputs has pages stored but not settled.
UNSETTLED = "unsettled-"


def ingest(
    store: Store,
    runner: Runner,
    inputs: Sequence[Image],
    *,
    catalogue: Catalogue | None,
    catalogue_path: str,
    progress: Progress,
    loose: bool = False,
) -> Iterator[IngestRecord]:
    """With a catalogue and no inputs, the catalogue is applied to the pages already in the archive."""
    if catalogue and not inputs:
        yield from apply_catalogue(store, catalogue, catalogue_path)
        return
    paths = [os.fspath(given) for given in inputs if isinstance(given, str | os.PathLike)]
    began, held, rows, seen = now("microseconds"), Holdings.under(store, paths), Rows(), Seen()
    failures = list(store.scan((equal("status", "failed"), ~present("fingerprint"))))
    listed: Iterable[PageSource | Unreadable] = counted(list_pages(paths, known=held.stamps.get), progress)
    listed = loosened(listed, everywhere=loose)
    if loose:
        held.plain.clear()  # pages that are there already leave their volume too
    if catalogue is not None:
        listed = list(listed)
        rows = Rows.matching(catalogue, catalogue_path, [page for page in listed if isinstance(page, PageSource)])
    unsettled = UNSETTLED + hashlib.sha256(repr(sorted(map(locate, paths))).encode()).hexdigest()[:16]
    plan = Plan(Settling(store, began, rows, seen, resumed=store.state(unsettled) is not None), held)
    yield from plan.sort_out(listed)
    if plan.tasks:
        store.put_state(unsettled, b"")
        for results in in_order(runner, plan.tasks, progress):
            yield from settle_results(plan.settling, results)
    if plan.tasks or plan.settling.resumed:
        store.put_state(unsettled, None)
    for given in inputs:
        if not isinstance(given, str | os.PathLike):
            yield from ingest_from_memory(plan, given)
    yield from prune(store, seen, began)
    forget_failures(store, failures, seen, paths)


def in_order(runner: Runner, tasks: list[Task], progress: Progress) -> Iterator[list[tuple[Place, IngestRecord]]]:
    """The workers' records, a few at a time, by source and page number whichever worker ends first."""
    tasks = sorted({(task["source"], task["page"]): task for task in tasks}.values(), key=_address)
    progress("Reading pages", 0, len(tasks))
    arrived, ready, done, wanted = dict[tuple[str, int], IngestRecord](), list[tuple[Place, IngestRecord]](), 0, 1
    for count, record in enumerate(runner.index(tasks), 1):
        progress("Reading pages", count, len(tasks))
        arrived[record["source"], record["page"] or WHOLE_FILE] = record
        while done < len(tasks) and _address(tasks[done]) in arrived:
            ready.append((first_place(Page(**tasks[done])), arrived.pop(_address(tasks[done]))))
            done += 1
        if len(ready) >= wanted or done == len(tasks):
            yield ready
            ready, wanted = [], min(MAX_SETTLED, done // 4 + 1)


def _address(task: Task) -> tuple[str, int]:
    return task["source"], task["page"]


def settle_results(settling: Settling, results: Sequence[tuple[Place, IngestRecord]]) -> Iterator[IngestRecord]:
    pages = pages_known_as(settling.store, [record["id"] for _, record in results])
    arrivals = []
    for place, record in results:
        if record["status"] == "failed":
            yield settling.seen.failed(record)
        elif page := pages.get(record["id"]):
            read = cast(ReadRecord, record)
            place = replace(place, sha256=read["sha256"], fingerprint=read["fingerprint"], pixels=read["pixels"])
            arrivals.append(Arrival(page, place, traced=record["status"] != "unchanged", may_have_twins=True))
        else:
            gone = Page(id=record["id"], source=place.source, page=place.page, status="failed")
            yield settling.seen.failed(ingest_record(replace(gone, reason="it was removed while it was ingested")))
    yield from settling.settle(arrivals)


def require_pages(inputs: Sequence[Image]) -> None:
    """Before an archive is made for them. Only a disk is looked at, and only as far as the first page."""
    reasons = []
    for given in inputs:
        if not isinstance(given, str | os.PathLike) or is_url(os.fspath(given)):
            return
        first = next(list_pages([given]), None)
        if first and not is_mistyped(first):
            return
        reasons.append(f"{os.fspath(given)}: {first.reason if isinstance(first, Unreadable) else 'it holds no pages.'}")
    raise InputError(reasons[0])


def finish(store: Store, runner: Runner, *, adapt: bool, match: bool, backlog: bool, progress: Progress) -> None:
    """Each step asks the archive what is left to do, since an earlier run may have been stopped before it."""
    if adapt:
        adapt_if_due(store, runner, progress)
    progress("Calibrating", 0, None)
    recalibrate(store)
    if not match:
        return
    from samehand.writers.grouping import match_and_group  # here, since most ingests need no grouping code

    try:
        match_and_group(store, runner.group, progress, backlog=backlog)
    except NoWorker as error:
        log.warning("The pages can be searched, but are not matched or grouped yet. %s", error)


def recalibrate(store: Store) -> None:
    under_current_model(store, lambda model: calibrate(store, model))


def loosened(listed: Iterable[PageSource | Unreadable], *, everywhere: bool) -> Iterator[PageSource | Unreadable]:
    """Images take their folder for their volume. Loose ones must not."""
    is_loose = cache(lambda folder: everywhere or os.path.exists(os.path.join(folder, LOOSE_MARK)))
    for page in listed:
        if isinstance(page, PageSource) and page.volume == os.path.dirname(page.source) and is_loose(page.volume):
            page = replace(page, volume=page.source)
        yield page


def counted(listed: Iterable[PageSource | Unreadable], progress: Progress) -> Iterator[PageSource | Unreadable]:
    for done, page in enumerate(listed):
        if done % LISTING_STEP == 0:
            progress("Listing", done, None)
        yield page


def ingest_from_memory(plan: Plan, image: Image) -> Iterator[IngestRecord]:
    """Bytes or an array, in this process. Having no path, they are named by their hash."""
    store = plan.settling.store
    try:
        for number, scan in open_query(image):
            place = Place(source=f"sha256:{scan.sha256}", page=number, since=plan.settling.began)
            batch = Batch(store, load_model(store))
            record = batch.add(plan.draft(place), scan)
            batch.write()
            yield from settle_results(plan.settling, [(place, record)])
    except InputError as error:
        name = "<bytes>" if isinstance(image, bytes) else "<array>"
        yield ingest_record(Page(id="", source=name, page=WHOLE_FILE, status="failed", reason=str(error)))
