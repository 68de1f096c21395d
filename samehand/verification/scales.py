"""From measurements to a log likelihood ratio, and the fitted tail of the scores of different writers."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray


def terms(adjusted: float, counts: tuple[int, int], cosine: float, standing: float) -> list[float]:
    """What a scale weighs: adjusted mutual information, the graphemes on each side, the cosine of the signatures, and
    their standing in a cohort (0 without one). Each counts for less as the writing gets shorter."""
    noise = math.sqrt(1 / counts[0] + 1 / counts[1])  # 0.07 for two paragraphs, 0.15 for a line and a paragraph
    apart = math.log(max(adjusted, 0) + 0.4 * noise)
    steady_cosine = cosine / math.sqrt(steadiness(counts[0]) * steadiness(counts[1]))
    return [weight * term for term in (1, apart, steady_cosine, math.asinh(standing / 2)) for weight in (1, noise)]


def steadiness(count: int) -> float:
    """About the share of a signature that is the hand's, and not the chance of which words were written."""
    return (count + 1) / (count + 40)


def fit_logistic(
    rows: ArrayLike, same: ArrayLike, weights: ArrayLike, prior: ArrayLike, firmness: float
) -> NDArray[np.float64]:
    """Coefficients whose product with a row is its log10 odds, drawn towards `prior`."""
    x, y, start = np.asarray(rows) * math.log(10), np.asarray(same), np.asarray(prior, np.float64)
    fitted = start.copy()
    for _ in range(60):
        odds = (1 + np.tanh(x @ fitted / 2)) / 2
        slope = x.T @ (weights * (y - odds)) - firmness * (fitted - start)
        step = np.linalg.solve((x.T * (weights * odds * (1 - odds))) @ x + firmness * np.eye(len(start)), slope)
        fitted += step / max(1, abs(step).max())
    return fitted


@dataclass(frozen=True)
class Tail:
    """`share` of the different-writer pairs score above `start`, and e times fewer with each further `scale`."""

    start: float
    scale: float
    share: float

    @classmethod
    def fit(cls, scores: ArrayLike, *, pairs: int, prior: "Tail | None" = None) -> Self:
        """From the highest scores among `pairs` pairs. By their median, since a few may be of one writer after all."""
        highest = np.sort(scores)[::-1]
        scale = float(np.median(highest) - highest[-1]) / math.log(2)
        if prior:
            scale = (len(highest) * scale + PRIOR_PAIRS * prior.scale) / (len(highest) + PRIOR_PAIRS)
        return cls(float(highest[-1]), scale, len(highest) / pairs)

    def passed_by(self, chance: float) -> float:
        """The score that a different-writer pair passes with this chance."""
        return self.start + self.scale * math.log(self.share / chance)


# What the reference's scale is worth beside an archive's own. Far out in the tail, its error is multiplied.
PRIOR_PAIRS = 150
