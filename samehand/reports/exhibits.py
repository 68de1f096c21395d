"""A page as it is shown: from its scan where that can still be read, or else from what the archive stores."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from samehand.addresses import is_url
from samehand.errors import InputError
from samehand.reports import drawing
from samehand.reports.drawing import Pixels, Size
from samehand.search.queries import Query, turn_to_read
from samehand.sources.reading import picture

# Twenty strips a search: fetching twenty scans from a library, or decoding twenty masters, is too much for that.
MAX_PIXELS_FOR_A_STRIP = 30_000_000


@dataclass(frozen=True, kw_only=True)
class UntrustedQuery(Query):
    """Its file is never decoded in this process."""

    picture: Callable[[int], Pixels]  # with so many pixels on its longest side; raises InputError


@dataclass(frozen=True)
class Exhibit:
    query: Query

    def size(self, longest: int) -> Size:
        return drawing.fitted(self.query.outlines.width, self.query.outlines.height, longest)

    def scan(self, longest: int) -> Pixels | None:
        """None if the file has gone, or is no longer the one whose ink was traced."""
        with suppress(InputError):
            if isinstance(self.query, UntrustedQuery):
                return self.query.picture(longest)
            if origin := self.query.origin:
                with turn_to_read(origin.location):
                    return np.asarray(picture(origin, longest, sha256=self.query.sha256))
        return None

    def picture(self, longest: int) -> tuple[Pixels, bool]:
        """The page, and whether it comes from the scan."""
        if (scan := self.scan(longest)) is not None:
            return scan, True
        return drawing.stand_in(self.query.outlines, self.query.thumbnail, self.size(longest)), False

    def strip(self, size: Size) -> Pixels:
        """A few lines, large enough to read."""
        outlines = self.query.outlines
        box = drawing.fullest_strip(outlines, size[0] / size[1])
        at_hand = self.query.origin and not is_url(self.query.origin.location)
        if at_hand and outlines.width * outlines.height <= MAX_PIXELS_FOR_A_STRIP:
            on_page = box[2] * outlines.scale_on_page
            halvings = max(0, int(np.log2(on_page / size[0])))
            if (scan := self.scan(-(-max(outlines.width, outlines.height) >> halvings))) is not None:
                return drawing.strip_of_scan(scan, outlines, box, size)
        return drawing.strip_of_ink(outlines, box, size)


def base_name(source: str) -> str:
    return source if is_url(source) else re.split(r"[/\\]", source)[-1]


def page_name(page: Mapping[str, Any]) -> str:
    """What to call a page record: its shelfmark or file, and its leaf."""
    leaf = page.get("label") or (page["page"] > 1 and f"page {page['page']}")
    return ", ".join(filter(None, [page.get("shelfmark") or base_name(page["source"]), leaf]))
