"""Finishing an upgrade, and finding and mending damage."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar

from more_itertools import chunked, consume

from samehand.errors import ArchiveError
from samehand.handwriting.model import Model
from samehand.ingest.adapt import STATE as ADAPTATION
from samehand.ingest.adapt import adapt_if_due
from samehand.ingest.local_runner import LocalRunner
from samehand.ingest.run import ingest, recalibrate
from samehand.ingest.runner import Runner
from samehand.page import Page
from samehand.places import at_hand, first_place
from samehand.progress import Progress
from samehand.records import CheckRecord, DamageRecord
from samehand.store.interface import Damaged, Fault, Redone, Store, StoredPage
from samehand.store.migration import UNFINISHED_UPGRADE
from samehand.store.models import read_model
from samehand.store.pictures import picture_digest
from samehand.store.places import pages_known_as
from samehand.verification.calibration import SUMMARY as CALIBRATION
from samehand.writers.applying import apply_decisions

log = logging.getLogger(__name__)

Part = TypeVar("Part")

BATCH = 100
LOST_OUTLINES = "its stored outlines were damaged. Ingest its scan again."
# The parts that only a scan can give again.
FROM_THE_SCAN = ("record", "outlines", "thumbnail")


def bring_into_line(store: Store, runner: Runner, progress: Progress) -> None:
    """All that follows from the pages and the log. Each step does only what is left to do."""
    apply_decisions(store)
    adapt_if_due(store, runner, progress)
    recalibrate(store)


def finish_upgrade(store: Store, location: str) -> None:
    """One process does it. The others go on meanwhile with the earlier model, as during any refit."""
    try:
        with store.exclusive("upgrade") as alone, closing(LocalRunner(store, location)) as runner:
            if alone:
                bring_into_line(store, runner, _logged())
                store.put_state(UNFINISHED_UPGRADE, None)
    except ArchiveError as error:
        log.warning("The upgrade of the archive's model is not finished, and will be tried again. %s", error)


def _logged() -> Progress:
    """Any command may be the one that upgrades, and a large archive's refit is long."""
    said = set()

    def progress(stage: str, done: int, total: int | None) -> None:
        percent = 10 * (10 * done // (total or 1))
        if (percent, stage) not in said:
            said.add((percent, stage))
            log.info("Upgrading: %s%s", stage.lower(), f", {percent}%" if total else "")

    return progress


def check(store: Store, runner: Runner, progress: Progress, *, repair: bool) -> CheckRecord:
    faults = store.faults()
    if repair and faults:
        store.reindex()  # first, so that the pages can be listed
    unreadable = {fault.page.id for fault in faults if fault.page}
    faults += [*_state_faults(store), *_page_faults(store, unreadable, progress)]
    left = faults
    if repair and faults:
        _repair(store, runner, faults, progress)
        left = [*store.faults(), *_state_faults(store), *_page_faults(store, set(), progress)]
    now = pages_known_as(store, [fault.page.id for fault in faults if fault.page]) if repair else {}

    def record(fault: Fault) -> DamageRecord:
        page = fault.page and now.get(fault.page.id, fault.page)
        lost = any(each.part == fault.part for each in left) or (
            fault.part in FROM_THE_SCAN and not (page and page.ink_key)
        )
        where = (page.id, page.source, page.page or None) if page else (None, store.location, None)
        repaired = not lost and fault.part != "state"
        return DamageRecord(
            part=fault.part, id=where[0], source=where[1], page=where[2], reason=fault.reason, repaired=repaired
        )

    return CheckRecord(archive=store.location, pages=store.count(), damage=list(map(record, faults)), sound=not left)


def _damage_in(read: Callable[[], object]) -> str | None:
    try:
        read()
    except Damaged as damage:
        return damage.reason
    return None


def _is_derived(name: str) -> bool:
    return name == ADAPTATION or name.startswith(CALIBRATION)


def _state_faults(store: Store) -> Iterator[Fault]:
    if reason := _damage_in(lambda: read_model(store, store.model_id())):
        yield Fault("model", reason)
    for name in store.state_names():
        if reason := _damage_in(partial(store.state, name)):
            yield Fault("calibration" if _is_derived(name) else "state", reason)


def _page_faults(store: Store, unreadable: set[str], progress: Progress) -> Iterator[Fault]:
    ids = [id_ for id_ in store.ids() if id_ not in unreadable]
    model_id, readable = store.model_id(), not _damage_in(lambda: store.descriptions(store.model_id(), []))
    for done, batch in enumerate(chunked(ids, BATCH)):
        progress("Checking pages", done * BATCH, len(ids))
        pages = store.pages(batch)
        indexed = [page.id for page in pages.values() if page.status == "indexed"]
        lacking = {"outlines": _lacking(store.outlines, indexed)}
        if readable:  # or else a whole file is at fault, which has been said
            lacking["description"] = _lacking(partial(store.descriptions, model_id), indexed)
        thumbnails = store.thumbnails(batch)
        lacking["thumbnail"] = [page.id for page in pages.values() if not _has_thumbnail(page, thumbnails.get(page.id))]
        for part, found in lacking.items():
            # Asked again, since a page may have been removed or replaced meanwhile.
            for page in (page for page in store.pages(found).values() if page == pages[page.id]):
                yield Fault(part, f"the stored copy of its {part} is damaged or missing", page)


def _has_thumbnail(page: Page, thumbnail: object) -> bool:
    return not (page.picture and page.ink_key) or (
        isinstance(thumbnail, bytes) and picture_digest(thumbnail) == page.picture
    )


def _intact(read: Callable[[Sequence[str]], Mapping[str, Part]], ids: Sequence[str]) -> dict[str, Part]:
    with suppress(Damaged):
        return dict(read(ids))
    return {} if len(ids) == 1 else {id_: part for each in ids for id_, part in _intact(read, [each]).items()}


def _lacking(read: Callable[[Sequence[str]], Mapping[str, Part]], ids: Sequence[str]) -> list[str]:
    return sorted(set(ids) - _intact(read, ids).keys())


def _repair(store: Store, runner: Runner, faults: Sequence[Fault], progress: Progress) -> None:
    """What is derived is made again from the outlines, and damaged outlines from their scans. Ids and entries stay."""
    parts = {fault.part for fault in faults}
    for name in store.state_names():
        if (_is_derived(name) and parts & {"model", "calibration"}) or _damage_in(partial(store.state, name)):
            store.put_state(name, None)
    lost = {fault.page.id: fault.part for fault in reversed(faults) if fault.page and fault.part in FROM_THE_SCAN}
    failed = {"status": "failed", "reason": LOST_OUTLINES}
    store.update(
        {id_: {"ink_key": "", "ink_version": 0} | (failed if part == "outlines" else {}) for id_, part in lost.items()}
    )
    if parts - {"thumbnail", "state", "calibration"}:
        model = Model.starter() if "model" in parts else read_model(store, store.model_id())
        with store.exclusive("refit") as alone:
            if not alone:
                raise ArchiveError(f"{store.location}: another process is refitting this archive. Wait until it ends.")
            progress("Describing pages again", 0, None)
            store.redescribe(model, partial(_described, store, model))
            _drop_handwriting(store, model, [id_ for id_, part in lost.items() if part == "outlines"])
    places = [first_place(at_hand(page)) for page in store.pages(list(lost)).values()]
    if scans := [f"{each.source}#page={each.page}" for each in places if each.exists() or os.path.exists(each.source)]:
        consume(ingest(store, runner, scans, catalogue=None, catalogue_path="", progress=progress))
    bring_into_line(store, runner, progress)


def _drop_handwriting(store: Store, model: Model, ids: list[str]) -> None:
    """Damaged outlines would stop every copy, and a page that has a description can be found."""
    for batch in chunked(ids, BATCH):
        pages, thumbnails = store.pages(batch), store.thumbnails(batch)
        failed = (page for page in pages.values() if page.status == "failed")
        bare = [StoredPage(page, thumbnail=thumbnails.get(page.id), over=lambda now: now) for page in failed]
        store.put(model.id, bare)


def _described(store: Store, model: Model, ids: list[str]) -> list[Redone]:
    pages, outlines = store.pages(ids), store.outlines(ids)
    # The pooled vectors of another model are of no use if that is the damaged one: its encoder may differ.
    earlier = _intact(partial(store.descriptions, model.id), ids) if model.id == store.model_id() else {}
    return [
        Redone(id_, page.ink_key, model.describe(outlines[id_], earlier=earlier.get(id_)))
        for id_, page in pages.items()
        if id_ in outlines
    ]
