"""Rebuild samehand/verification/reference.json from labelled pages. Run it after the ink or the encoder changes.

    uv run python -m training.reference SETS

SETS holds the folders `csafe` and `historical`, each with a labels.csv of `file,writer`. Both are CC BY 4.0: the
CSAFE Handwriting Database (Crawford, Ray, Carriquiry, Kruse and Peterson, Iowa State University), and pages of CREMMA,
HTRomance, Gallic(orpor)a, FoNDUE, CIHAM Fabliaux, Testaments de Poilus and the École des chartes' Stanford memorials.
"""

import argparse
import csv
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from statistics import NormalDist
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand import verification
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines
from samehand.parallel import each_in_order
from samehand.verification.cohort import Cohort
from samehand.verification.information import mutual_information
from samehand.verification.published import ratio_of_normals
from samehand.verification.reference import AMOUNTS, PLOT_EDGES, amount_in_words
from samehand.verification.samples import Sample, Writing
from samehand.verification.scales import Tail, fit_logistic, terms
from samehand.verification.verdicts import MIN_GRAPHEMES, MIN_PIECES
from samehand.verification.weighing import DIFFERENT, SAME
from training.corpus import is_held_out
from training.rescans import rescan

SETS = ("csafe", "historical")
# Passages cut from the top and from the foot of each page, in writing sizes of outline: a line, and a few.
PASSAGES = {"line": 240.0, "lines": 650.0}
# The kinds of sample that are paired. The last two pair the top of a page with its foot, for writers of one page.
ACROSS_PAGES = [("page", "page"), ("line top", "page"), ("lines top", "page"), ("lines top", "lines foot")]
ACROSS_PAGES += [("line top", "line foot"), ("rescan", "page")]
WITHIN_A_PAGE = [("lines top", "lines foot"), ("line top", "lines foot")]
# Each sample meets this many of the most alike pages by others, and this many more at random.
NEAREST, RANDOM = 2, 1
# There is a scale for each of these numbers of hands in the cohort. The last stands for all the writers of a set.
HANDS = (0, 4, 8, 24, 120)
DRAWS = 12  # of each small cohort
# People ask about samples that look alike, so such pairs make this share of the different-writer ones. It is larger
# without a cohort, when nothing says how alike the writers in question are: they may have had one teacher.
SHARE_OF_LOOKALIKES = (0.6, 0.3)
TAIL_SHARE = 0.002
# A cohort this large replaces the plain cosine, which a shared script raises as much as a shared hand does.
HANDS_WITHOUT_COSINE = 24


@dataclass(frozen=True)
class Traced:
    writer: str
    outlines: Outlines
    samples: dict[str, Writing]


@dataclass(frozen=True)
class Pair:
    kinds: tuple[str, str]
    same: bool
    stands_for: float  # different-writer pairs of the whole set
    lookalike: bool
    counts: tuple[int, int]
    adjusted: float
    cosine: float
    standings: list[float]  # for each of HANDS


def passage(grey: NDArray[np.uint8], outlines: Outlines, amount: float, *, foot: bool) -> Outlines:
    """A band from a fifth of the way in, traced by itself as a region is. It never passes the middle of the writing."""
    boxes = outlines.page_boxes(outlines.boxes())
    middles = boxes[:, 1] + boxes[:, 3] / 2
    share = min(0.5, amount / outlines.amount)
    ends = min(0.2, 0.5 - share) + np.array([0, share])
    top, bottom = np.quantile(
        middles, np.sort(1 - ends if foot else ends), weights=outlines.lengths(), method="inverted_cdf"
    )
    margin = np.median(boxes[:, 3])
    return trace_page(grey[max(0, int(top - margin)) : int(bottom + margin) + 1].copy())


def trace_set(folder: Path, model: Model) -> list[Traced]:
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if folder.name != "historical" or not is_held_out(row["writer"])]
    writers = [row["writer"] for row in rows]

    def trace(index: int) -> Traced:
        grey = cv2.imread(str(folder / rows[index]["file"]), cv2.IMREAD_GRAYSCALE)
        kinds = {"page": (outlines := trace_page(grey))}
        for name, amount in PASSAGES.items() if len(outlines) else ():
            kinds |= {f"{name} {end}": passage(grey, outlines, amount, foot=end == "foot") for end in ("top", "foot")}
        if writers[index] in writers[index + 1 :]:
            kinds["rescan"] = trace_page(rescan(grey, outlines.size_on_page, np.random.default_rng(index)))
        samples = {kind: Sample(each, model.describe(each)).parts()[0] for kind, each in kinds.items()}
        usable = {kind: writing for kind, writing in samples.items() if len(writing) >= MIN_GRAPHEMES}
        return Traced(writers[index], outlines, usable)

    return [page for page in each_in_order(trace, range(len(rows))) if "page" in page.samples]


def measure_pairs(pages: Sequence[Traced]) -> list[Pair]:
    """Every same-writer pair, and a weighted sample of the different-writer pairs that is rich in hard ones."""
    rng = np.random.default_rng(0)
    members = {page.writer: page.samples["page"].signature for page in pages}
    cohort = Cohort.of(np.stack(list(members.values())))
    # Each holds one hand fewer than its size, since a pair's own hands take up places in a real one.
    small = [
        [Cohort.of(rng.choice(list(members.values()), hands - 1, False)) for _ in range(DRAWS)] for hands in HANDS[1:-1]
    ]
    chosen = []
    for kinds in dict.fromkeys(ACROSS_PAGES + WITHIN_A_PAGE):
        others = [page for page in pages if kinds[1] in page.samples]
        placed = [page.samples[kinds[1]].among(cohort) for page in others]
        signatures, weights = np.stack([each.signature for each in placed]), np.stack([each.weights for each in placed])
        writers = np.array([page.writer for page in others])
        for index, page in enumerate(pages):
            if (a := page.samples.get(kinds[0])) is None:
                continue
            own = [others[at] for at in np.flatnonzero(writers == page.writer)]
            mates = [other for other in own if other is not page and kinds in ACROSS_PAGES]
            mates = mates or (own if len(own) == 1 and own[0] is page and kinds in WITHIN_A_PAGE else [])
            chosen += [(kinds, a, mate.samples[kinds[1]], True, 0.0, False) for mate in mates[:2]]
            if kinds != ("page", "page") and index % 2:
                continue
            likeness = signatures @ a.signature - 0.7 * weights @ a.among(cohort).products
            ranked = [at for at in np.argsort(-likeness) if writers[at] != page.writer]
            bands = [(ranked[:NEAREST], NEAREST), (ranked[NEAREST:20], 1), (ranked[20:], RANDOM)]
            for band, count in bands:
                for at in rng.choice(band, count, replace=False):
                    b = others[at].samples[kinds[1]]
                    chosen.append((kinds, a, b, False, len(band) / count / len(ranked), at in ranked[:20]))

    def measure(index: int) -> Pair:
        kinds, a, b, same, stands_for, lookalike = chosen[index]
        adjusted = mutual_information(a.graphemes.shapes, b.graphemes.shapes).adjusted
        drawn = [each[index % DRAWS] for each in small]
        standings = [each.standing(each.place(a.signature), each.place(b.signature)) for each in drawn]
        standings.append(cohort.standing(a.among(cohort), b.among(cohort)))
        cosine = float(a.signature @ b.signature)
        return Pair(kinds, same, stands_for, lookalike, (len(a), len(b)), adjusted, cosine, [0, *standings])

    return list(each_in_order(measure, range(len(chosen))))


def fit_scale(pairs: Sequence[Pair], hands: int) -> dict[str, Any]:
    rows = np.array(
        [
            terms(
                pair.adjusted,
                pair.counts,
                pair.cosine * (hands < HANDS_WITHOUT_COSINE),
                pair.standings[HANDS.index(hands)],
            )
            for pair in pairs
        ]
    )
    lookalikes = SHARE_OF_LOOKALIKES[hands > 0]
    same = np.array([pair.same for pair in pairs])
    natural = np.array([pair.stands_for for pair in pairs])
    hard = natural * [pair.lookalike for pair in pairs]
    weights = (1 - lookalikes) * natural / natural.sum() + lookalikes * hard / hard.sum() + same / same.sum()
    fitted = fit_logistic(rows, same, weights * len(pairs), np.zeros(rows.shape[1]), 0.01)
    scores = rows @ fitted

    # A search meets all the other writers, in their true shares. Without a cohort those shares are not known.
    different, shares = scores[~same], (natural if hands else weights)[~same]
    start = np.quantile(different, 1 - TAIL_SHARE, weights=shares, method="inverted_cdf")
    beyond = different > start
    tail = Tail(float(start), float(np.average(different[beyond] - start, weights=shares[beyond])), TAIL_SHARE)

    amounts = np.array([amount_in_words(min(pair.counts)) for pair in pairs])
    outcomes = {}
    for amount in AMOUNTS:
        kinds = {"same": same & (amounts == amount), "different": ~same & (amounts == amount)}
        inconclusive = (scores > DIFFERENT) & (scores < SAME)
        rates = {
            "false_same": np.average(scores >= SAME, weights=weights * kinds["different"]),
            "false_different": np.average(scores <= DIFFERENT, weights=weights * kinds["same"]),
            "inconclusive": np.mean([np.average(inconclusive, weights=weights * kind) for kind in kinds.values()]),
        }
        outcomes[amount] = {name: round(float(rate), 4) for name, rate in rates.items()}
        for name, kind in kinds.items():
            bars = np.histogram(scores.clip(PLOT_EDGES[0], PLOT_EDGES[-1]), PLOT_EDGES, weights=weights * kind)[0]
            outcomes[amount][name] = (bars / bars.sum()).round(4).tolist()
    return {"hands": hands, "weights": fitted.round(4).tolist(), "tail": asdict(tail), "outcomes": outcomes}


def fit_normals(sets: Sequence[Sequence[Traced]], level: str) -> dict[str, Any]:
    """On whole pages: the same-writer pairs, and as many different-writer pairs as there are pages."""
    values: dict[str, list[float]] = {"same": [], "different": []}
    for pages in sets:
        cut = [Writing.of(page.outlines, page.samples["page"].signature, level).graphemes.shapes for page in pages]
        for one, other in combinations(range(len(pages)), 2):
            same = pages[one].writer == pages[other].writer
            if (same or other == one + 1) and min(len(cut[one]), len(cut[other])) >= MIN_PIECES[level]:
                values["same" if same else "different"].append(mutual_information(cut[one], cut[other], level).adjusted)
    fitted = {kind: [round(float(f(each)), 4) for f in (np.mean, np.std)] for kind, each in values.items()}
    both = NormalDist(*fitted["same"]), NormalDist(*fitted["different"])
    accepted = {kind: np.mean([ratio_of_normals(value, *both) > 0 for value in each]) for kind, each in values.items()}
    rates = {"false_same": accepted["different"], "false_different": 1 - accepted["same"], "inconclusive": 0}
    return fitted | {"rates": {name: round(float(rate), 4) for name, rate in rates.items()}}


def fit_reference(sets: Sequence[Sequence[Traced]], pairs: Sequence[Pair]) -> dict[str, Any]:
    whole = [pair for pair in pairs if pair.kinds == ("page", "page")]
    writers = sum(len({page.writer for page in pages}) for pages in sets)
    return {
        "population": f"{writers} writers of modern English (CSAFE) and of medieval and later manuscripts",
        "scales": [fit_scale(pairs, hands) for hands in HANDS],
        "same_pairs": sum(pair.same for pair in whole) // 2,
        "different_pairs": sum(not pair.same for pair in whole),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--output", type=Path, default=Path(verification.__file__).with_name("reference.json"))
    options = parser.parse_args()
    sets = [trace_set(options.sets / name, Model.starter()) for name in SETS]
    reference = fit_reference(sets, [pair for pages in sets for pair in measure_pairs(pages)])
    reference["normals"] = {level: fit_normals(sets, level) for level in MIN_PIECES}
    options.output.write_text(json.dumps(reference, indent=None) + "\n")


if __name__ == "__main__":
    main()
