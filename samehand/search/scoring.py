"""How the signature and the tokens make one score."""

import numpy as np
from numpy.typing import NDArray

# More helps single lines a little, and costs whole pages as much.
TOKEN_WEIGHT = 0.1


def fuse(signature_scores: NDArray[np.floating], token_cosines: NDArray[np.floating]) -> NDArray[np.float64]:
    return np.asarray((1 - TOKEN_WEIGHT) * signature_scores + TOKEN_WEIGHT * token_cosines, np.float64)
