"""One ingest, from listing to the refit. Stopped at any point, it goes on from there when run again."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from samehand.catalogue.entries import Catalogue
from samehand.errors import InputError
from samehand.ingest.adapt import adapt_if_due
from samehand.ingest.page_job import index_scan, put_pages
from samehand.ingest.planning import Plan, match_catalogue
from samehand.ingest.runner import Runner
from samehand.page import WHOLE_FILE, Page, page_id
from samehand.progress import Progress
from samehand.records import Image, IngestRecord, ingest_record
from samehand.sources.reading import PageSource, Unreadable, list_pages, open_query
from samehand.store.filters import equal
from samehand.store.interface import Store
from samehand.store.models import load_model, under_current_model
from samehand.verification.calibration import calibrate

log = logging.getLogger(__name__)

# Pages between two reports of progress while listing.
LISTING_STEP = 200


def ingest(
    store: Store,
    runner: Runner,
    inputs: Sequence[Image],
    *,
    catalogue: Catalogue | None,
    catalogue_path: str,
    progress: Progress,
) -> Iterator[IngestRecord]:
    """With a catalogue and no inputs, the catalogue is applied to the pages already in the archive."""
    places = [os.fspath(given) for given in inputs if isinstance(given, str | os.PathLike)]
    plan = Plan(store, catalogue_path)
    if places:
        plan.recall(places)
    listed: Iterable[PageSource | Unreadable]
    listed = counted(list_pages(places, known=plan.stamps.get) if inputs else stored_sources(store), progress)
    if catalogue is not None:
        listed = list(listed)
        plan.entries = match_catalogue(catalogue, [page for page in listed if isinstance(page, PageSource)])
        if not (plan.entries or inputs):
            raise InputError(f"{catalogue_path}: no row matches a page of the archive, so nothing was changed.")
        log.info("The catalogue has a row for %s of %s pages.", f"{len(plan.entries):,}", f"{len(listed):,}")
    yield from plan.settle(listed, read=bool(inputs))
    plan.forget_failures(places)
    if plan.tasks:
        progress("Reading pages", 0, len(plan.tasks))
        for done, record in enumerate(runner.index(plan.tasks), 1):
            progress("Reading pages", done, len(plan.tasks))
            yield record
    for given in inputs:
        if not isinstance(given, str | os.PathLike):
            yield from ingest_from_memory(store, given)


def finish(store: Store, runner: Runner, *, adapt: bool, match: bool, progress: Progress) -> None:
    """Each step asks the archive what is left to do, since an earlier run may have been stopped before it."""
    if adapt:
        adapt_if_due(store, runner, progress)
    progress("Calibrating", 0, None)
    recalibrate(store)
    if not match:
        return
    from samehand.writers.matching import unmatched_pages  # here, since most ingests need no grouping code

    if pages := unmatched_pages(store):
        done = 0
        for count in runner.match(pages):
            done += count
            progress("Matching pages", done, len(pages))


def recalibrate(store: Store) -> None:
    under_current_model(store, lambda model: calibrate(store, model))


def counted(listed: Iterable[PageSource | Unreadable], progress: Progress) -> Iterator[PageSource | Unreadable]:
    for done, page in enumerate(listed):
        if done % LISTING_STEP == 0:
            progress("Listing", done, None)
        yield page


def stored_sources(store: Store) -> Iterator[PageSource]:
    for page in store.scan((~equal("status", "failed"),)):
        yield PageSource.from_json(page.origin) if page.origin else PageSource(page.source, page.page, page.source, "")


def ingest_from_memory(store: Store, image: Image) -> Iterator[IngestRecord]:
    """Bytes or an array, in this process. Having no path, they are named by their hash."""
    try:
        for number, scan in open_query(image):
            source = f"sha256:{scan.sha256}"
            draft = Page(id=page_id(source, number), source=source, page=number, volume=source)
            earlier = store.pages([draft.id]).get(draft.id)
            model = load_model(store)
            stored = index_scan(model, earlier or draft, scan)
            unchanged = earlier is not None and earlier.ink_key == stored.page.ink_key
            if not unchanged:
                put_pages(store, model, [stored])
            yield ingest_record(stored.page, unchanged=unchanged)
    except InputError as error:
        name = "<bytes>" if isinstance(image, bytes) else "<array>"
        yield ingest_record(replace(Page(id="", source=name, page=WHOLE_FILE), status="failed", reason=str(error)))
