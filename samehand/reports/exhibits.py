"""A page as it is shown: from its scan where that can still be read, or else from what the archive stores."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from samehand.addresses import is_url
from samehand.errors import InputError
from samehand.reports import drawing
from samehand.reports.drawing import Box, Pixels, Size
from samehand.search.queries import Query, turn_to_read
from samehand.sources.reading import picture

# Twenty strips a search: fetching twenty scans from a library, or decoding twenty masters, is too much for that.
MAX_PIXELS_FOR_A_STRIP = 30_000_000
FORM_HEIGHT = 144  # pixels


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
        return self.details([drawing.fullest_strip(self.query.outlines, size[0] / size[1])], size)[0]

    def details(self, boxes: Sequence[Box], size: Size, *, scan: bool = True) -> list[Pixels]:
        """Boxes of the traced frame: from the scan if that is quick to read, or else from the outlines."""
        outlines = self.query.outlines
        at_hand = self.query.origin and not is_url(self.query.origin.location)
        if scan and boxes and at_hand and outlines.width * outlines.height <= MAX_PIXELS_FOR_A_STRIP:
            on_page = min(box[2] for box in boxes) * outlines.scale_on_page
            halvings = max(0, int(np.log2(on_page / size[0])))
            if (picture := self.scan(-(-max(outlines.width, outlines.height) >> halvings))) is not None:
                return [drawing.strip_of_scan(picture, outlines, box, size) for box in boxes]
        return [drawing.strip_of_ink(outlines, box, size) for box in boxes]

    def forms(self, boxes: Iterable[Box], span: tuple[float, float], *, scan: bool = True) -> list[str]:
        """A `data:` picture of the shape in each box, amid `span` writing sizes of paler writing."""
        size = round(FORM_HEIGHT * span[0] / span[1]), FORM_HEIGHT
        boxes, (across, down) = list(boxes), (round(length * self.query.outlines.size) for length in span)
        frames = [(int(x - (across - w) // 2), int(y - (down - h) // 2), across, down) for x, y, w, h in boxes]
        return [
            drawing.data_uri(drawing.encode(drawing.spotlit(picture, box[2] / across, box[3] / down)))
            for box, picture in zip(boxes, self.details(frames, size, scan=scan), strict=True)
        ]
