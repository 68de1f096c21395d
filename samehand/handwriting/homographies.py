"""Maps from one picture's pixels to another's, as 3×3 matrices. `b @ a` is `a` and then `b`."""

import numpy as np
from numpy.typing import NDArray

Homography = NDArray[np.float64]


def shift(across: float, down: float) -> Homography:
    return np.array([[1.0, 0, across], [0, 1, down], [0, 0, 1]])


def scaling(across: float, down: float) -> Homography:
    """Between pixel centres."""
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
