"""The published decision: one normal for same-writer values and one for different-writer values."""

import math
from collections.abc import Iterable
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from samehand.verification.information import mutual_information
from samehand.verification.reference import shipped_reference
from samehand.verification.samples import evenly_spaced


def normals(level: str) -> tuple[NormalDist, NormalDist]:
    """Of adjusted mutual information, for one writer and for two, as fitted on the shipped reference."""
    fitted = shipped_reference().normals[level]
    return NormalDist(*fitted["same"]), NormalDist(*fitted["different"])


def ratio_of_normals(adjusted: float, same: NormalDist, different: NormalDist) -> float:
    """The log10 ratio of the two densities: 0 where they cross between their means, and above 0 for one writer."""
    # Below both means the wider normal would win again in the end.
    value = max(adjusted, same.mean - same.stdev**2 * (different.mean - same.mean) / different.variance)
    exponent = (different.zscore(value) ** 2 - same.zscore(value) ** 2) / 2
    return (exponent + math.log(different.stdev / same.stdev)) / math.log(10)


def paper_error_rates(
    pairs: Iterable[tuple[NDArray[np.float32], NDArray[np.float32], bool]], level: str
) -> tuple[float, float]:
    """False rejection and false acceptance, as shares, over (shapes, shapes, whether one writer wrote both)."""
    wrong: dict[bool, list[bool]] = {True: [], False: []}
    for a, b, one_writer in pairs:
        accepted = False
        if len(a) and len(b):
            information = mutual_information(a[evenly_spaced(len(a))], b[evenly_spaced(len(b))], level)
            accepted = ratio_of_normals(information.adjusted, *normals(level)) > 0
        wrong[bool(one_writer)].append(accepted != one_writer)
    return sum(wrong[True]) / max(len(wrong[True]), 1), sum(wrong[False]) / max(len(wrong[False]), 1)
