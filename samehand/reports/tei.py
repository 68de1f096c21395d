"""Hands as TEI P5: an `msDesc` for each volume, whose `handDesc` gives each hand's page ranges."""

import re
import unicodedata
from itertools import count
from typing import Any, TextIO

from more_itertools import map_reduce

from samehand.addresses import is_url
from samehand.reports.citation import provenance
from samehand.reports.hands import Run, Volume, Volumes, leaf_name, pages_in
from samehand.reports.rendering import templates

# XML cannot hold these, even escaped.
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_tei(volumes: Volumes, file: TextIO, *, title: str, model: str) -> int:
    """Returns the number of pages."""
    hands, written = {run.hand: run.name for volume in volumes for run in volume.runs}, count()
    parts = templates.get_template("hands.xml").generate(
        title=title,
        made=provenance(model),
        hands=hands,
        numbers={hand: number for number, hand in enumerate(hands, 1)},
        volumes=((volume, _hand_notes(volume)) for volume in volumes),
        pages=(page for page, _ in zip(pages_in(volumes), written, strict=False)),
        leaf_name=leaf_name,
        word=_word,
        is_url=is_url,
    )
    file.writelines(NOT_XML.sub("\ufffd", part) for part in parts)
    return next(written)


def _hand_notes(volume: Volume) -> list[dict[str, Any]]:
    """A hand's `scope` is only known if every leaf's hand is."""
    by_hand: dict[str, list[Run]] = map_reduce(volume.runs, lambda run: run.hand)
    leaves = sum(len(run.pages) for run in volume.runs)
    alone = len(by_hand) == 1 and not any(run.pages[0].hands for run in volume.runs)

    def scope(runs: list[Run]) -> str:
        return "sole" if alone else "major" if 2 * sum(len(run.pages) for run in runs) > leaves else "minor"

    return [{"runs": runs, "scope": volume.whole and scope(runs)} for runs in by_hand.values()]


def _word(text: str) -> str:
    """As `from` and `to` must be: without spaces or control characters."""
    return "".join("_" if unicodedata.category(letter)[0] in "CZ" else letter for letter in text)
