"""The pages to evaluate on, and who wrote each."""

import logging
import os
from collections import Counter
from dataclasses import dataclass

from samehand.catalogue.entries import read_catalogue
from samehand.errors import InputError
from samehand.sources.reading import PageSource, list_pages
from samehand.writer_names import writer_key

log = logging.getLogger(__name__)

MAX_NOTES = 5  # of each kind


@dataclass(frozen=True)
class Labelled:
    page: PageSource
    writer: str


def labelled_pages(
    folder: str | os.PathLike[str],
    labels: str | os.PathLike[str],
    *,
    writer_column: str | None = None,
    writers: int | None = None,
) -> list[Labelled]:
    """The folder's pages that the catalogue gives a writer, or those of the first `writers` met."""
    catalogue = read_catalogue(labels, writer_column=writer_column)
    listed = list(list_pages([folder]))
    pages = [page for page in listed if isinstance(page, PageSource)]
    unreadable = [f"{page.source}: {page.reason}" for page in listed if not isinstance(page, PageSource)]
    if not pages:
        raise InputError(unreadable[0] if unreadable else f"{folder}: it holds no pages.")
    matching = catalogue.match(pages)
    for notes in (unreadable, matching.unmatched, matching.ambiguous):
        for note in notes[:MAX_NOTES]:
            log.warning("%s", note)
        if len(notes) > MAX_NOTES:
            log.warning("And %d more like these.", len(notes) - MAX_NOTES)
    spellings: dict[str, str] = {}
    labelled = []
    for page, entry in zip(pages, matching.entries, strict=True):
        if entry and entry.writer:
            key = writer_key(entry.writer, entry.shelfmark)
            name = entry.writer if key == writer_key(entry.writer, None) else f"{entry.writer} ({entry.shelfmark})"
            labelled.append(Labelled(page, spellings.setdefault(key, name)))
    if len(spellings) < 2:
        raise InputError(
            f"{labels}: it names {'only one writer' if spellings else 'no writer'} for the pages of {folder}, and at "
            "least two are needed. Name them in a column called writer, or choose one with --writer-column."
        )
    if len(labelled) < len(pages):
        log.warning("Left out, having no writer: %d of %d pages.", len(pages) - len(labelled), len(pages))
    chosen = set(list(Counter(each.writer for each in labelled))[:writers])
    return [each for each in labelled if each.writer in chosen]
