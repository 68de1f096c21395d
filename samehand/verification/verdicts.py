"""The one rule that gives verdicts, for `verify`, `search`, `identify` and `group`. docs/verdicts.md explains it."""

import math
from dataclasses import dataclass, replace

from samehand.errors import UsageError
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.verification.cohort import Cohort
from samehand.verification.information import Information, mutual_information
from samehand.verification.published import normals, ratio_of_normals
from samehand.verification.reference import MIN_QUALITY, Measurements, shipped_reference
from samehand.verification.samples import MAX_POOLED, Writing

# A long word has about 15 graphemes, and a line about 60.
MIN_PIECES = {"graphemes": 24, "bigrams": 12, "trigrams": 8}
MIN_GRAPHEMES = MIN_PIECES["graphemes"]

# In log10. A pair is `same` from 20 to 1, and `different` from 10 to 1 against. Each is then seldom wrong.
SAME, DIFFERENT = 1.3, -1.0
# The best of n hands needs odds of n to 1. Fewer hands count as this many, since they are often of one school;
# and as many again for each further sample on the smaller side, since a wrong join of two hands misnames all of those.
MIN_RIVALS = 100
# Labels themselves are wrong more often than once in this power of ten.
MAX_SUPPORT = 4.0
# A cohort can explain a likeness away. But it may hold the writer's other years, so it adds no more than this against.
MAX_COHORT_AGAINST = 1.0
# Of the signatures. No pair with less has been seen to pass, in labelled sets.
MIN_CORRELATION = 0.12

# Capitals are of one height: `Writing.evenness` is above this for them, and less by the gap for small letters.
CAPITALS = 0.74
CAPITALS_GAP = 0.15

MANY_RIVALS = "alike, but among so many hands another could be as alike"
NO_OTHERS = "alike, but other writers of this script could be too; verify it against an archive that holds some"

# The least log10 likelihood ratio for each.
STRENGTHS = {"strong": 3.0, "moderate": 1.0, "weak": 0.3}


@dataclass(frozen=True, eq=False)
class Finding:
    verdict: str
    score: float = 0.0  # the log10 likelihood ratio before its caps; 0 where the samples cannot be compared
    reason: str | None = None  # why it is inconclusive
    information: Information | None = None
    measured: Measurements | None = None  # only by the default method
    duplicate: bool = False
    threshold: float = SAME  # the score that `same` needed

    @property
    def log10_lr(self) -> float:
        """n pairs by one writer cannot show that anything is rarer among them than one in n."""
        return round(max(-math.log10(shipped_reference().same_pairs), min(self.score, MAX_SUPPORT)), 3)

    @property
    def capped(self) -> bool:
        return self.log10_lr != round(self.score, 3)

    @property
    def doubtful(self) -> bool:
        """It would be `same` for a pair that had not been picked from many."""
        return self.verdict == "inconclusive" and self.score >= SAME

    @property
    def strength(self) -> str:
        for word, least in STRENGTHS.items():
            if abs(self.log10_lr) >= least:
                return f"{word} support for {'one writer' if self.log10_lr > 0 else 'different writers'}"
        return "no support either way"


DUPLICATE = Finding("inconclusive", 0.0, "two scans of one sheet are no evidence of a hand", duplicate=True)


def judge(
    cohort: Cohort,
    a: Writing,
    b: Writing,
    *,
    rivals: float = 1,
    tries: float = 1,
    method: str = "best",
    level: str = "graphemes",
    information: Information | None = None,
) -> Finding:
    """Each side is one sample or several pooled. `b` was picked, as the most like `a`, from `rivals` hands.

    Each of those had `tries` chances. With `information`, that is taken for the result of the mutual information test.
    """
    level = level_used(method, level)
    if reason := unusable(a, level) or unusable(b, level):
        return Finding("inconclusive", reason=reason, threshold=threshold(rivals * tries))
    information = information or mutual_information(a.graphemes.shapes, b.graphemes.shapes, level)
    if method == "paper":
        score = ratio_of_normals(information.adjusted, *normals(level))
        finding = Finding("same" if score > 0 else "different", score, None, information)
    else:
        finding = _weighed(cohort, a, b, information)
    if finding.measured:
        rivals = cohort.rivals_among(rivals, a.regressed_on(cohort), b.regressed_on(cohort))
    rivals *= tries
    needed = threshold(rivals, min(a.samples, b.samples), finding.measured)
    finding = replace(finding, threshold=needed)
    if finding.verdict == "same" and (rivals > 1 or finding.measured) and finding.score < needed:
        return replace(finding, verdict="inconclusive", reason=MANY_RIVALS if rivals > 1 else NO_OTHERS)
    return finding


def may_be_same(cohort: Cohort, a: Writing, b: Writing) -> bool:
    """A screen that spares most pairs the mutual information test."""
    return cohort.correlation(a.regressed_on(cohort), b.regressed_on(cohort)) >= MIN_CORRELATION


def threshold(rivals: float, samples: int = 1, measured: Measurements | None = None) -> float:
    """The score that `same` needs. With no cohort, nothing shows how alike any two writers of that script are."""
    if rivals > 1:
        return math.log10(max(rivals, MIN_RIVALS * min(samples, MAX_POOLED)))
    return math.log10(MIN_RIVALS) if measured and not measured.relevance else SAME


def measure(cohort: Cohort, a: Writing, b: Writing, information: Information) -> Measurements:
    both = a.regressed_on(cohort), b.regressed_on(cohort)
    correlation, relevance = cohort.compare(*both)
    return Measurements(
        correlation=correlation,
        information=information.adjusted,
        relevance=relevance,
        graphemes=(a.amount, b.amount),
        qualities=(a.quality, b.quality),
        lookalikes=(both[0].lookalikes + both[1].lookalikes) / 2,
    )


def unusable(writing: Writing, level: str = "graphemes") -> str | None:
    """Why no verdict can rest on this sample, if none can."""
    if not len(writing):
        return "one sample has no writing"
    if len(writing) < MIN_PIECES[level]:
        return f"too little writing: {len(writing)} {level}, and a verdict needs {MIN_PIECES[level]}, or half a line"
    return f"one scan is too poor to judge: {writing.flaw}" if writing.quality < MIN_QUALITY else None


def level_used(method: str, level: str) -> str:
    """The default method is calibrated on graphemes."""
    if method not in ("best", "paper") or level not in LEVELS:
        raise UsageError(f"method must be best or paper, and level one of {', '.join(LEVELS)}.")
    return level if method == "paper" else "graphemes"


def _weighed(cohort: Cohort, a: Writing, b: Writing, information: Information) -> Finding:
    reference, measured = shipped_reference(), measure(cohort, a, b, information)
    alone = reference.score(replace(measured, correlation=float(a.signature @ b.signature), relevance=0))
    score = max(reference.score(measured), min(alone, 0) - MAX_COHORT_AGAINST)
    if cohort.is_thin and a.samples + b.samples > 2:
        # Pooling strengthens a shared script as it does a hand, and a thin cohort may lack that script.
        score = min(score, max(0, reference.score(replace(measured, relevance=0))))
    if score >= SAME:
        return Finding("same", score, None, information, measured)
    if unlike := _not_like_for_like(a, b):
        return Finding("inconclusive", max(score, DIFFERENT + 0.01), unlike, information, measured)
    if score <= DIFFERENT:
        return Finding("different", score, None, information, measured)
    return Finding("inconclusive", score, "the evidence is too weak either way", information, measured)


def _not_like_for_like(a: Writing, b: Writing) -> str | None:
    """What else than a second writer would make these two unlike. Their being so is then weak evidence at most."""
    if flaw := min(a, b, key=lambda writing: writing.quality).flaw:
        return f"one scan is poor: {flaw}"
    if max(a.evenness, b.evenness) >= CAPITALS and abs(a.evenness - b.evenness) >= CAPITALS_GAP:
        return "only one sample is in capitals, or letters all of one height, so like cannot be compared with like"
    return None
