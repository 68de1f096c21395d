"""What the signatures alone say of a pair. The mutual information test, and the outlines that it needs, cost ten times
as much, and can only add to the score: so many verdicts are known without it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from samehand.verification.cohort import Cohort
from samehand.verification.information import Information
from samehand.verification.reference import INFORMATION_SCALE, shipped_reference
from samehand.verification.samples import Writing
from samehand.verification.verdicts import MIN_CORRELATION, Finding, judge

NOTHING_SHARED = Information(bits=1.0, by_chance=0.0, most=1.0, clusterings=[])
# Samples whose signatures are unlike do not share their shapes either. At these cosines, 99 in 100 labelled pairs get
# no more than these shares of all that the test can add.
COSINES, BEST_SHARES = (0.15, 0.25, 0.35, 0.45), (0.06, 0.21, 0.45, 1.0)


class Bounds(NamedTuple):
    least: Finding  # if the test gave its worst result. If that is `same`, so is the pair.
    most: float  # the score that the test could be hoped to bring

    @property
    def undecided(self) -> bool:
        return self.least.score < self.least.threshold <= self.most


def bounds(cohort: Cohort, a: Writing, b: Writing, *, rivals: float) -> Bounds | None:
    """As `judge`, but it reads no graphemes. None if the two cannot be `same`."""
    least = judge(cohort, a, b, rivals=rivals, information=NOTHING_SHARED)
    if not least.measured or least.measured.correlation < MIN_CORRELATION:
        return None
    best = -INFORMATION_SCALE * math.log(np.interp(a.signature @ b.signature, COSINES, BEST_SHARES))
    most = shipped_reference().score(replace(least.measured, information=best))
    return Bounds(replace(least, information=None), most)
