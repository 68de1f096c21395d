"""Scans that were added through the web page. The archive has the only copy, so they go where it goes."""

import logging
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from samehand.addresses import is_url
from samehand.errors import ArchiveError
from samehand.page import Page
from samehand.places import UPLOADS_MARK, Place, file_exists, places_of, with_places
from samehand.store.interface import Store

log = logging.getLogger(__name__)

FOLDER = "uploads"  # in an embedded archive

Moves = Mapping[str, str]  # from one folder to another


def relocated(page: Page, moves: Moves) -> Page:
    def path(old: str) -> str:
        return next((new + old[len(at) :] for at, new in moves.items() if (old + os.sep).startswith(at + os.sep)), old)

    def place(old: Place) -> Place:
        paths = {name: path(old.origin[name]) for name in ("source", "volume", "image", "layout") if name in old.origin}
        return replace(old, source=path(old.source), origin=old.origin | paths)

    places = places_of(page)
    moved = list({each.address: each for each in map(place, places)}.values())
    return page if moved == places else with_places(page, moved)


def follow_uploads(store: Store) -> None:
    """After an archive's folder has been renamed, moved or copied, its pages lie in the uploads that it has now."""
    folder = Path(store.location, FOLDER)
    if is_url(store.location) or not folder.is_dir() or not os.access(store.location, os.W_OK):
        return
    mark = folder / UPLOADS_MARK
    if mark.is_file() and mark.read_bytes() == os.fsencode(folder):
        return

    @cache
    def was_the_archives(old: str) -> bool:
        return old != str(folder) and (not os.path.exists(old) or Path(old).with_name("archive.sqlite").exists())

    changes = {}
    for page in store.scan():
        for place in places_of(page):
            head, found, rest = place.source.rpartition(os.sep + FOLDER + os.sep)
            if found and was_the_archives(old := head + os.sep + FOLDER) and _holds(folder / rest, place):
                changes[page.id] = partial(relocated, moves={old: str(folder)})
    store.update(changes)
    if os.access(folder, os.W_OK):
        mark.write_bytes(os.fsencode(folder))


def _holds(path: Path, place: Place) -> bool:
    return path.stat().st_size == place.size if path.is_file() else file_exists(str(path))


def copy_uploads(source: str, pages: Iterable[Page], destination: str) -> Moves:
    """Those in the source's folder, and in any other folder that a server has kept them in."""

    @cache
    def marked(folder: Path) -> Path | None:
        return folder if (folder / UPLOADS_MARK).is_file() else marked(folder.parent) if folder.name else None

    paths = {Path(place.source).parent for page in pages for place in places_of(page) if place.files}
    own = [] if is_url(source) or not Path(source, FOLDER).is_dir() else [Path(source, FOLDER)]
    folders = own + sorted({folder for path in paths if (folder := marked(path))} - set(own))
    if is_url(destination):
        for folder in folders:
            log.warning("A cluster keeps no scans, so the copy reads its uploads from %s. Keep that folder.", folder)
        return {}
    moves = {}
    for at, folder in enumerate(folders):
        moves[str(folder)] = target = os.path.join(destination, FOLDER, *([f"elsewhere-{at}"] if at else []))
        try:
            shutil.copytree(folder, target, ignore=shutil.ignore_patterns(UPLOADS_MARK), dirs_exist_ok=True)
            os.chmod(target, os.stat(destination).st_mode)  # the source may be read-only
        except OSError as error:
            raise ArchiveError(f"{folder}: the uploads could not all be copied ({error}). Copy again.") from error
    return moves
