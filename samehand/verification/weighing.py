"""Weigh the evidence that two samples are in one hand.

There are two measurements. Mutual information needs nothing but the pair, and means much the same in any script.
The signature tells hands apart more finely, but only against a cohort of other hands of the same kind. So there is a
scale for each size of cohort, down to none, and a cohort counts as far as it can be trusted with the pair.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from samehand.verification.cohort import Cohort
from samehand.verification.information import Information, mutual_information
from samehand.verification.reference import Reference, Scale, amount_in_words, shipped_reference
from samehand.verification.samples import Writing
from samehand.verification.scales import Tail, steadiness, terms

# A cohort is trusted by how well it explains a pair, against its own least typical members. It knows nothing of
# the hands in a script that it does not hold, and would take the script for a hand.
FAMILIARITY = (0.76, 0.92)
# log10 likelihood ratios from which a pair is `same`, and `different`.
SAME = 1.3
DIFFERENT = -1.0
# The chance allowed that a search confirms a page by another writer.
FALSE_MATCH = 0.01
# A few writers' pages are still many tries at a false match.
MIN_TRIES = 20
# By how much the evidence must outweigh the number of hands, up to a log10 ratio from which the tail alone decides.
ODDS = 1.0
MAX_ODDS = 3.0
# The best of ten pages in an exponential tail passes the tenth by this much once in a hundred times, however many
# were searched. Where the query's own writer fills the hits, the crowd is high and the fitted tail decides.
CLEAR_OF_CROWD = 3.0
MAX_SUPPORT = 4.0  # labels themselves are wrong more often than this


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
    # The archive's hands that the cohort may explain less well than that. Only they rival a pair that is as strange.
    strange_hands: float = math.inf
    tail: Tail | None = None  # of the scores between the cohort's members
    variety: float = 1.0  # distinct hands for each page of the archive
    slope: float = 1.0  # from a score to this archive's log10 likelihood ratio
    offset: float = 0.0
    labelled_pairs: int = 0  # of one writer, that the slope and offset were fitted on
    reference: Reference = field(default_factory=shipped_reference)

    @property
    def hands(self) -> int:
        return len(self.cohort) if self.cohort else 0

    def weigh(self, a: Writing, b: Writing) -> Weighed:
        information = mutual_information(a.graphemes.shapes, b.graphemes.shapes)
        trust, standing = self.standing(a, b)
        return Weighed(self.score(a, b, information.adjusted, trust, standing), trust, standing, information)

    def standing(self, a: Writing, b: Writing) -> tuple[float, float | None]:
        """How far the cohort can be trusted with this pair, and the pair's standing in it."""
        if self.cohort is None:
            return 0.0, None
        placed = a.among(self.cohort), b.among(self.cohort)
        explained = (placed[0].explained / steadiness(len(a)) + placed[1].explained / steadiness(len(b))) / 2
        return float(np.interp(explained / self.least_explained, FAMILIARITY, (0, 1))), self.cohort.standing(*placed)

    def score(self, a: Writing, b: Writing, adjusted: float, trust: float, standing: float | None) -> float:
        weights = sum(share * np.array(scale.weights) for scale, share in self.reference.blend(self.hands, trust))
        row = terms(adjusted, (len(a), len(b)), float(a.signature @ b.signature), standing or 0)
        return round(float(np.dot(weights, row)), 4)

    def outcomes(self, trust: float, graphemes: int) -> dict[str, Any]:
        """On the reference's labelled pairs with this much writing, by the scale that counts for most."""
        scale, _ = max(self.reference.blend(self.hands, trust), key=lambda each: each[1])
        return {"amount": amount_in_words(graphemes)} | scale.outcomes[amount_in_words(graphemes)]

    def ratio(self, score: float) -> float:
        """The log10 likelihood ratio to report. n pairs cannot show that anything is rarer than one in n."""
        most = math.log10(max(self.reference.different_pairs, self.hands * (self.hands - 1) / 2))
        least = -math.log10(self.reference.same_pairs + self.labelled_pairs)
        return round(max(least, min(self.slope * score + self.offset, most, MAX_SUPPORT)), 3)

    def needed(
        self, trust: float, searched: float, *, crowd: float = math.inf, risk: float = FALSE_MATCH, odds: float = ODDS
    ) -> float:
        """The score that the best of `searched` pages by other writers passes with a chance of `risk`.

        `crowd` is the median score of a search's leading hits. It shows where the tail lies for this very query.
        """
        hands = max(searched * self.variety, 1)

        def mark(scale: Scale) -> float:
            tries = max(hands if scale.hands else min(hands, self.strange_hands), min(searched, MIN_TRIES))
            return (self.tail if self.tail and scale.hands else scale.tail).passed_by(risk / tries)

        by_tail = sum(share * mark(scale) for scale, share in self.reference.blend(self.hands, trust))
        # A sample's tail misses the rare twin hands, so the evidence must also outweigh the odds against any one hand.
        by_odds = min(math.log10(odds * hands), MAX_ODDS)
        return max(min(by_tail, crowd + CLEAR_OF_CROWD), by_odds, (SAME - self.offset) / self.slope)

    def population(self, trust: float) -> str:
        """Whom the ratio's "another writer" stands for."""
        if not trust:
            return self.reference.population
        own = f"{self.hands:,} distinct hands of this archive"
        if self.labelled_pairs:
            own += f", and {self.labelled_pairs:,} pairs of its pages with one named writer"
        return f"{own}, on a scale fitted to {self.reference.population}"
