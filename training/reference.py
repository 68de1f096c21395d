"""Rebuild samehand/verification/reference.json from labelled pages. Run it after the ink or the encoder changes.

    uv run python -m training.reference SETS

SETS holds the folders `csafe`, `historical` and `letters`, each with a labels.csv of `file,writer,document`. NOTICE
credits what is used of them. It prints the cost of leaving each term out, on writers that the fit has not seen.
"""

import argparse
import json
import math
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from samehand import verification
from samehand.handwriting.vectors import unit
from samehand.verification.cohort import NO_COHORT, USUAL_LOOKALIKES, Cohort
from samehand.verification.information import mutual_information
from samehand.verification.published import ratio_of_normals
from samehand.verification.reference import AMOUNTS, PLOT_EDGES, Measurements, amount_in_words
from samehand.verification.verdicts import DIFFERENT, MIN_PIECES, measure, threshold
from training.cases import Case, Maker

# The states that are paired: of a case's first side, and of its own or another's second side.
STATES = [("page", state) for state in ("page", "drift", "rescan", "poor", "pool")]
STATES += [
    ("poor", "poor"),
    ("poor", "line"),
    ("poor line", "poor line"),
    ("line", "page"),
    ("line", "drift"),
    ("line", "line"),
    ("pool", "pool"),
    ("pool", "drifted pool"),
]
# Each pair is measured without a cohort, with one of these sizes, and with its whole population.
SMALL_COHORTS = (4, 8, 16, 40)
# A writer's lookalikes are this many nearest others.
LOOKALIKES = 10
# People ask about samples that look alike, so such pairs make this share of the different-writer ones: without a
# cohort, when nothing says how alike the writers in question are, and with one.
SHARE_OF_LOOKALIKES = (0.3, 0.1)
# What a same-writer pair counts for. Pairs from two documents are the fewest and the nearest to what people ask.
SPLIT_WEIGHTS = {"documents": 4.0, "pages": 1.0, "halves": 0.4}
# The L2 penalty on differences between the corners of the table, some of which have few pairs.
SMOOTHING = 1e-5
# Of a pair with nothing in common, in any corner.
MAX_INTERCEPT = -1.0
TERMS = len(Measurements(0, 0, 0, (1, 1), (1, 1)).terms())


@dataclass(frozen=True)
class Pair:
    writer: str
    states: tuple[str, str]
    kind: str  # "same", "lookalike" or "stranger"
    weight: float  # within its kind
    measured: Measurements


def measure_pairs(cases: Sequence[Case]) -> Iterator[Pair]:
    """Every same-writer pair, and a weighted sample of the different-writer pairs that is rich in hard ones."""
    rng = np.random.default_rng(0)
    cases = [case for case in cases if "page" in case.first and "page" in case.second]
    members = unit(np.stack(list({case.writer: case.second["page"].signature for case in cases}.values())))
    whole, small = Cohort.of(members), [Cohort.of(rng.permutation(members)[:size]) for size in SMALL_COHORTS * 5]
    for states in STATES:
        others = [case for case in cases if states[1] in case.second]
        placed = [case.second[states[1]].regressed_on(whole) for case in others]
        for case in others:
            if (a := case.first.get(states[0])) is None:
                continue
            likeness = [whole.correlation(a.regressed_on(whole), each) for each in placed]
            ranked = [others[at] for at in np.argsort(likeness)[::-1] if others[at].writer != case.writer]
            bands = [("lookalike", ranked[:1]), ("lookalike", ranked[1:LOOKALIKES]), ("stranger", ranked[LOOKALIKES:])]
            chosen = [(kind, len(band) ** 0.5, band[rng.integers(len(band))]) for kind, band in bands if band]
            for kind, weight, other in [("same", SPLIT_WEIGHTS[case.split], case), *chosen]:
                b = other.second[states[1]]
                information = mutual_information(a.graphemes.shapes, b.graphemes.shapes)
                for cohort in NO_COHORT, small[rng.integers(len(small))], whole:
                    yield Pair(case.writer, states, kind, weight, measure(cohort, a, b, information))


def pair_weights(pairs: Sequence[Pair]) -> NDArray[np.float64]:
    """One writer and two weigh the same, in all and for each pair of states."""
    kinds, weights = np.array([pair.kind for pair in pairs]), np.array([pair.weight for pair in pairs])
    lookalikes = np.interp([pair.measured.relevance for pair in pairs], (0, 1), SHARE_OF_LOOKALIKES)
    states = np.array([STATES.index(pair.states) for pair in pairs])
    for state in np.unique(states):
        for kind, share in ("same", 1), ("lookalike", lookalikes), ("stranger", 1 - lookalikes):
            own = (states == state) & (kinds == kind)
            weights[own] = (weights * share)[own] / weights[own].sum() * (states == state).sum() ** 0.5
    return weights / weights.sum()


def design(pairs: Sequence[Pair]) -> NDArray[np.float64]:
    return np.array([np.multiply.outer(pair.measured.shares(), pair.measured.terms()).ravel() for pair in pairs])


def cost(scores: NDArray[np.float64], same: NDArray[np.bool_], weights: NDArray[np.float64]) -> float:
    """The log-likelihood-ratio cost, Cllr."""
    return float(
        np.average(np.logaddexp(0, np.where(same, -scores, scores) * math.log(10)), weights=weights) / math.log(2)
    )


def fit_weights(pairs: Sequence[Pair]) -> NDArray[np.float64]:
    """Bounded, so that more alike never counts against, and nothing in common never counts for."""
    rows, same, weights = design(pairs), np.array([pair.kind == "same" for pair in pairs]), pair_weights(pairs)

    def objective(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores, apart = rows @ flat, (flat.reshape(-1, TERMS) - flat.reshape(-1, TERMS).mean(axis=0)).ravel()
        slope = rows.T @ (weights * (expit(scores * math.log(10)) - same)) * math.log2(10)
        return cost(scores, same, weights) + SMOOTHING * apart @ apart, slope + 2 * SMOOTHING * apart

    bounds = [(None, MAX_INTERCEPT), *[(0, None)] * (TERMS - 1)] * (rows.shape[1] // TERMS)
    return minimize(objective, np.zeros(rows.shape[1]), jac=True, bounds=bounds, tol=1e-12).x


def outcomes(pairs: Sequence[Pair], fitted: NDArray[np.float64]) -> list[dict[str, Any]]:
    scores, weights = design(pairs) @ fitted, pair_weights(pairs)
    same = np.array([pair.kind == "same" for pair in pairs])
    needed = np.array([threshold(1, measured=pair.measured) for pair in pairs])
    cells = [(round(pair.measured.relevance), amount_in_words(min(pair.measured.graphemes))) for pair in pairs]

    def of(cell: tuple[int, str]) -> dict[str, Any]:
        own = weights * [each == cell for each in cells]
        kinds = {"same": own * same, "different": own * ~same}
        rates = {
            "false_same": np.average(scores >= needed, weights=kinds["different"]),
            "false_different": np.average(scores <= DIFFERENT, weights=kinds["same"]),
            "inconclusive": np.mean(
                [np.average((scores > DIFFERENT) & (scores < needed), weights=kind) for kind in kinds.values()]
            ),
        }
        clipped = scores.clip(PLOT_EDGES[0], PLOT_EDGES[-1])
        bars = {name: np.histogram(clipped, PLOT_EDGES, weights=kind / kind.sum())[0] for name, kind in kinds.items()}
        return {name: np.round(figure, 4).tolist() for name, figure in (rates | bars).items()}

    return [{amount: of((cohort, amount)) for amount in AMOUNTS} for cohort in (0, 1)]


def cross_validated_cost(pairs: Sequence[Pair], **fixed: Any) -> float:
    """With some measurements held fixed. Each half of the writers is scored by a fit to the other."""
    pairs = [replace(pair, measured=replace(pair.measured, **fixed)) for pair in pairs]
    halves = [[pair for pair in pairs if zlib.crc32(pair.writer.encode()) % 2 == half] for half in (0, 1)]
    costs = [
        cost(design(held) @ fit_weights(seen), np.array([pair.kind == "same" for pair in held]), pair_weights(held))
        for seen, held in (halves, halves[::-1])
    ]
    return float(np.mean(costs))


def fit_normals(populations: Sequence[Sequence[Case]], level: str) -> dict[str, Any]:
    """On whole pages: each case's own two, and each case's first with the next one's second."""
    values: dict[str, list[float]] = {"same": [], "different": []}
    for cases in populations:
        cut = [[side.parts(level)[0].graphemes.shapes for side in (case.page, case.other)] for case in cases]
        for at, case in enumerate(cases):
            for kind, other in ("same", at), ("different", at - 1):
                enough = min(len(cut[at][0]), len(cut[other][1])) >= MIN_PIECES[level]
                if enough and case.split != "halves" and (cases[other].writer == case.writer) == (kind == "same"):
                    values[kind].append(mutual_information(cut[at][0], cut[other][1], level).adjusted)
    fitted = {kind: [round(float(f(each)), 4) for f in (np.mean, np.std)] for kind, each in values.items()}
    both = NormalDist(*fitted["same"]), NormalDist(*fitted["different"])
    accepted = {kind: np.mean([ratio_of_normals(value, *both) > 0 for value in each]) for kind, each in values.items()}
    rates = {"false_same": accepted["different"], "false_different": 1 - accepted["same"], "inconclusive": 0}
    return fitted | {"rates": {name: round(float(rate), 4) for name, rate in rates.items()}}


def fit_reference(populations: dict[str, list[Case]], pairs: Sequence[Pair]) -> dict[str, Any]:
    real, fitted = [populations["csafe"], populations["manuscripts"]], fit_weights(pairs)
    writers = len({case.writer for cases in real for case in cases})
    return {
        "population": f"{writers} writers of modern English (CSAFE) and of medieval and later manuscripts",
        "weights": fitted.reshape(2, 2, 2, TERMS).round(3).tolist(),
        "outcomes": outcomes(pairs, fitted),
        "same_pairs": sum(len(cases) for cases in real),
        "normals": {level: fit_normals(real, level) for level in MIN_PIECES},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "samehand-reference")
    parser.add_argument("--output", type=Path, default=Path(verification.__file__).with_name("reference.json"))
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    populations = Maker(options.cache).populations(options.sets)
    pairs = [pair for cases in populations.values() for pair in measure_pairs(cases)]
    options.output.write_text(json.dumps(fit_reference(populations, pairs)) + "\n")
    print(f"Cllr with every term: {cross_validated_cost(pairs):.3f}")
    for name, value in {
        "lookalikes": USUAL_LOOKALIKES,
        "correlation": 0,
        "information": 0,
        "relevance": 0,
        "graphemes": (200, 200),
        "qualities": (1, 1),
    }.items():
        print(f"without {name}: {cross_validated_cost(pairs, **{name: value}):.3f}")


if __name__ == "__main__":
    main()
