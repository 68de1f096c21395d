"""How far the state of a scan has disturbed the shapes of its writing."""

from dataclasses import replace

import numpy as np

from samehand.handwriting.outlines import Outlines

# A scan of less quality is told its flaw.
SOUND = 0.7


def assessed(writing: Outlines) -> Outlines:
    quality = float(np.interp(writing.size_on_page, [4, 10], [0.2, 1]))
    return replace(writing, quality=quality, flaw="too few pixels; scan at 300 dpi" if quality < SOUND else None)
