"""How many hands an archive holds.

A sample overstates it: a hand of five pages among 100,000 is met once, as a hand of one page is. So each of some pages
has its own hand counted, and a hand of n pages is 1 / n of a hand on each.
"""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from samehand.handwriting.model import Model
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.store.interface import Store
from samehand.verification.cohort import ALWAYS_RIVALS, Cohort
from samehand.verification.stored import main_hands
from samehand.verification.verdicts import judge

COUNTED = 150
# Counting stops at this many pages of a hand, or at the first that is not surely in it. Both can only add hands.
MAX_PAGES = 12


def count_hands(store: Store, model: Model, cohort: Cohort, sample: Sequence[Page], pages: int) -> float:
    """Among the archive's `pages`, of which `sample` is a fair one."""
    if (at_most := cohort.hands_among(pages)) <= ALWAYS_RIVALS:
        return at_most

    def size_of_hand(page: Page) -> int:
        shorts = [each.short[0] for each in store.descriptions(model.id, [page.id]).values()]
        near = [id_ for row in store.neighbours(model.id, np.array(shorts), MAX_PAGES) for id_, _ in row]

        def is_own(page_id: str) -> bool:
            pair = main_hands(store, model, [page, *store.pages([page_id]).values()]).values()
            return len(pair) == 2 and judge(cohort, *pair, rivals=ALWAYS_RIVALS).verdict == "same"

        return 1 + len(list(takewhile(is_own, (id_ for id_ in near if id_ != page.id))))

    return min(at_most, pages * float(np.mean([1 / size for size in each_in_order(size_of_hand, sample[:COUNTED])])))
