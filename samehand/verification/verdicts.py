"""From weighed evidence to `same`, `different` or `inconclusive`, and to the words that examiners use."""

import math
from dataclasses import dataclass, replace

from samehand.errors import UsageError
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.verification.information import Information, mutual_information
from samehand.verification.published import normals, ratio_of_normals
from samehand.verification.samples import Writing
from samehand.verification.weighing import DIFFERENT, SAME, Calibration, Weighed

# A long word has about 15, and a line about 60.
MIN_GRAPHEMES = 24
MIN_PIECES = {"graphemes": MIN_GRAPHEMES, "bigrams": 12, "trigrams": 8}
# Capitals are of one height: `Writing.evenness` is above this for them, and less by the gap for small letters.
CAPITALS = 0.74
CAPITALS_GAP = 0.15
# One writer's capitals and small letters share few shapes, so their being unlike is weak evidence at most.
UNLIKE_STYLES = DIFFERENT + 0.01
# The least log10 likelihood ratio for each.
STRENGTHS = {"strong": 3.0, "moderate": 1.0, "weak": 0.3}


@dataclass(frozen=True, eq=False)
class Finding:
    verdict: str
    log10_lr: float  # 0 where the samples cannot be compared
    reason: str | None = None  # why it is inconclusive
    information: Information | None = None
    weighed: Weighed | None = None  # only by the default method
    duplicate: bool = False

    @property
    def strength(self) -> str:
        for word, least in STRENGTHS.items():
            if abs(self.log10_lr) >= least:
                return f"{word} support for {'one writer' if self.log10_lr > 0 else 'different writers'}"
        return "no support either way"


DUPLICATE = Finding("inconclusive", 0.0, "two scans of one sheet are no evidence of a hand", duplicate=True)


def level_used(method: str, level: str) -> str:
    """The default method is calibrated on graphemes."""
    if method not in ("best", "paper") or level not in LEVELS:
        raise UsageError(f"method must be best or paper, and level one of {', '.join(LEVELS)}.")
    return level if method == "paper" else "graphemes"


def judge(
    calibration: Calibration,
    a: Writing,
    b: Writing,
    *,
    searched: float = 1,
    method: str = "best",
    level: str = "graphemes",
) -> Finding:
    """`searched` is the number of pages from which `b` was picked as the most like `a`."""
    level = level_used(method, level)
    if (fewest := min(len(a), len(b))) < MIN_PIECES[level]:
        lack = f"too little writing: {fewest} {level}, and a verdict needs {MIN_PIECES[level]}, or half a line"
        return Finding("inconclusive", 0.0, lack if fewest else "one sample has no writing")
    if method == "paper":
        information = mutual_information(a.graphemes.shapes, b.graphemes.shapes, level)
        ratio = ratio_of_normals(information.adjusted, *normals(level))
        return Finding("same" if ratio > 0 else "different", Calibration().ratio(ratio), None, information)

    weighed = calibration.weigh(a, b)
    found = Finding("inconclusive", calibration.ratio(weighed.score), None, weighed.information, weighed)
    if found.log10_lr >= SAME:
        return picked(replace(found, verdict="same"), calibration, searched)
    if max(a.evenness, b.evenness) >= CAPITALS and abs(a.evenness - b.evenness) >= CAPITALS_GAP:
        unlike = "only one sample is in capitals, or letters all of one height, so like cannot be compared with like"
        return replace(found, log10_lr=max(found.log10_lr, UNLIKE_STYLES), reason=unlike)
    if found.log10_lr <= DIFFERENT:
        return replace(found, verdict="different")
    return replace(found, reason="the evidence is too weak either way")


def picked(finding: Finding, calibration: Calibration, searched: float, *, crowd: float = math.inf) -> Finding:
    """A pair's `same` stands only if it allows for the number of pages that it was picked from."""
    weighed = finding.weighed
    if finding.verdict != "same" or weighed is None or searched <= 1:
        return finding
    if weighed.score >= calibration.needed(weighed.trust, searched, crowd=crowd):
        return finding
    doubt = f"alike, but among {searched:,.0f} pages another writer's could be as alike"
    return replace(finding, verdict="inconclusive", reason=doubt)
