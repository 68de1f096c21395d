"""Weigh the evidence that two samples are in one hand.

There are two measurements. Mutual information needs nothing but the pair, and means much the same in any script.
The signature tells hands apart more finely, but only against a cohort of other hands of the same kind. So a pair is
scored on two scales, with and without the cohort, and the first counts as far as the cohort can be trusted with it.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from samehand.verify_worker.cohort import Cohort
from samehand.verify_worker.information import Information, mutual_information
from samehand.verify_worker.reference import Reference, shipped_reference
from samehand.verify_worker.samples import Writing
from samehand.verify_worker.scales import Tail, likeness_in_cohort, steadiness, terms

# A cohort counts for nothing with this few hands, and in full with this many.
HANDS = (8, 30)
# Likewise by how well it explains a sample, against its own least typical members. It knows nothing of the hands
# in a script that it does not hold, and would take the script for a hand.
FAMILIARITY = (0.68, 0.88)
# log10 likelihood ratios from which a pair is `same`, and `different`.
SAME = 1.3
DIFFERENT = -1.0
# The chance allowed that a search confirms a page by another writer.
FALSE_MATCH = 0.01
# A few writers' pages are still many tries at a false match.
FEWEST_TRIES = 20
MOST_SUPPORT = 4.0  # labels themselves are wrong more often than this


@dataclass(frozen=True, eq=False)
class Weighed:
    score: float  # a log10 likelihood ratio, before it is fitted to the archive and capped
    trust: float  # from 0 to 1: how far the cohort counted
    standing: float | None  # of the signatures in the cohort
    information: Information


@dataclass(frozen=True, eq=False)
class Calibration:
    """With no arguments, the shipped reference alone."""

    id: str = "reference"
    cohort: Cohort | None = None
    least_explained: float = 1.0  # of the cohort's members, by the others
    tail: Tail | None = None  # of the scores between the cohort's members
    variety: float = 1.0  # distinct hands for each page of the archive
    slope: float = 1.0  # from a score to this archive's log10 likelihood ratio
    offset: float = 0.0
    labelled_pairs: int = 0  # of one writer, that the slope and offset were fitted on
    reference: Reference = field(default_factory=shipped_reference)

    def weigh(self, a: Writing, b: Writing) -> Weighed:
        information = mutual_information(a.graphemes.shapes, b.graphemes.shapes)
        trust, standing = self.standing(a, b)
        return Weighed(self.score(a, b, information.adjusted, trust, standing), trust, standing, information)

    def standing(self, a: Writing, b: Writing) -> tuple[float, float | None]:
        """How far the cohort can be trusted with this pair, and the pair's standing in it."""
        if self.cohort is None:
            return 0.0, None
        placed = a.among(self.cohort), b.among(self.cohort)
        # One familiar sample is enough: if the other is in a strange script, the two do not share it.
        explained = max(each.explained / steadiness(len(side)) for each, side in zip(placed, (a, b), strict=True))
        familiar = np.interp(explained / self.least_explained, FAMILIARITY, (0, 1))
        return float(familiar * np.interp(len(self.cohort), HANDS, (0, 1))), self.cohort.standing(*placed)

    def score(self, a: Writing, b: Writing, adjusted: float, trust: float, standing: float | None) -> float:
        counts = len(a), len(b)
        likeness = min(steady_cosine(a, b), self.reference.enough_cosine)
        score = np.dot(self.reference.alone.weights, terms(adjusted, counts, likeness))
        if standing is not None:
            in_cohort = np.dot(self.reference.in_cohort.weights, terms(adjusted, counts, likeness_in_cohort(standing)))
            score += trust * (in_cohort - score)
        return round(float(score), 4)

    def ratio(self, score: float) -> float:
        """The log10 likelihood ratio to report. n pairs cannot show that anything is rarer than one in n."""
        hands = len(self.cohort) if self.cohort else 0
        most = math.log10(max(self.reference.different_pairs, hands * (hands - 1) / 2))
        least = -math.log10(self.reference.same_pairs + self.labelled_pairs)
        return round(max(least, min(self.slope * score + self.offset, most, MOST_SUPPORT)), 3)

    def needed(self, trust: float, searched: float, *, risk: float = FALSE_MATCH) -> float:
        """The score that the best of `searched` pages by other writers passes with a chance of `risk`."""
        chance = risk / max(searched * self.variety, min(searched, FEWEST_TRIES), 1)
        alone = self.reference.alone.tail.passed_by(chance)
        in_cohort = (self.tail or self.reference.in_cohort.tail).passed_by(chance)
        return max(alone + trust * (in_cohort - alone), (SAME - self.offset) / self.slope)

    def population(self, trust: float) -> str:
        """Whom the ratio's "another writer" stands for."""
        if self.cohort is None or not trust:
            return self.reference.population
        own = f"{len(self.cohort):,} distinct hands of this archive"
        if self.labelled_pairs:
            own += f", and {self.labelled_pairs:,} pairs of its pages with one named writer"
        return own if trust >= 1 else f"{own}; and {self.reference.population}"


def steady_cosine(a: Writing, b: Writing) -> float:
    """Of the signatures, as it would be with plenty of writing on both sides."""
    return float(a.signature @ b.signature) / math.sqrt(steadiness(len(a)) * steadiness(len(b)))
