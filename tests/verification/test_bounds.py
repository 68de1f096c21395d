from itertools import combinations

import pytest

from samehand.verification.bounds import bounds
from samehand.verification.calibration import load_cohort
from samehand.verification.samples import pool_writings
from samehand.verification.sketches import Sketches
from samehand.verification.stored import main_hands
from samehand.verification.verdicts import judge


def test_a_score_lies_within_its_bounds_and_sketches_give_it_too(archive):
    store, pages = archive.store, archive.store.find(limit=12)
    cohort, writings = load_cohort(store), main_hands(store, archive.model, pages)
    sketches, ids = Sketches(store, archive.model, cohort), [page.id for page in pages]
    sides, verdicts = [tuple(ids[:2]), *((id_,) for id_ in ids[2:9]), tuple(ids[9:])], set()
    for a, b in combinations(sides, 2):
        whole = judge(cohort, *(pool_writings([writings[id_] for id_ in side]) for side in (a, b)), rivals=50)
        pair = sketches.pooled(a), sketches.pooled(b)
        tested = judge(cohort, *pair, rivals=50, information=sketches.information(a, b))
        assert tested.score == pytest.approx(whole.score, abs=0.01)
        found = bounds(cohort, *pair, rivals=50)
        assert not found or (found.least.score <= tested.score and not found.least.information)
        assert whole.verdict != "same" or found.most >= whole.threshold
        verdicts.add(whole.verdict)
    assert "same" in verdicts and len(verdicts) > 1


def test_a_page_that_has_gone_is_left_out(archive):
    kept, gone = (page.id for page in archive.store.find(limit=2))
    sketches = Sketches(archive.store, archive.model, load_cohort(archive.store))
    assert sketches.pooled((gone,))
    archive.store.remove([gone])
    assert sketches.information((kept,), (gone,)) is None
    assert sketches.pooled(("unknown",)) is None and sketches.pooled((kept, "unknown")).samples == 1
