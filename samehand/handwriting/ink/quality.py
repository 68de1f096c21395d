"""How far the state of a scan has disturbed the shapes of its writing.

Each kind of damage has a loss, and the quality is exp(−their sum). The losses are set so that it is about the share
of its score against the same writer's other pages that a spoilt page keeps.
"""

from dataclasses import replace

import numpy as np

from samehand.handwriting.ink.condition import Condition
from samehand.handwriting.outlines import Outlines

# A scan of less quality is told its flaw.
SOUND = 0.85
# What a good scanner and a broad or slanting pen leave.
USUAL_BLUR, USUAL_SHAKE = 0.75, 0.73


def assessed(writing: Outlines, condition: Condition, *, overlaid: bool) -> Outlines:
    """With its quality and flaw. It is `overlaid` if it had to be lifted off other marks."""
    size = writing.size_on_page
    sharp_size = max(size / 2, size - 4 * max(0.0, condition.blur - 1.1))  # a wide blur makes writing seem larger
    defocus = max(0.0, condition.blur**2 - USUAL_BLUR**2) ** 0.5 / sharp_size
    losses = {
        "out of focus; scan at 300 dpi, or focus the camera": (defocus / 0.1) ** 2.5,
        "the camera moved; use a stand or more light": 60 * max(0.0, condition.shake - USUAL_SHAKE) / size,
        "too few pixels; scan at 300 dpi": np.interp(size, [4, 6, 9, 12], [1.5, 0.55, 0.13, 0]),
        "noisy or dithered; scan in grey or colour, in good light": 2 * condition.smoothing / size,
        "the ink is very faint; scan in colour, with more contrast": np.interp(condition.depth, [12, 28], [0.5, 0]),
        "the strokes are broken up; use a passage where the ink is even": 0.25 * min(condition.grain, 0.6),
        "other marks lie over the writing; use a copy without them, or put black card behind the leaf": 0.15 * overlaid,
    }
    quality = float(np.exp(-sum(losses.values())))
    return replace(writing, quality=quality, flaw=max(losses, key=losses.__getitem__) if quality < SOUND else None)
