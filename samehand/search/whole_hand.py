"""The hits of a search for the whole hand: each page that is linked to the query, ranked."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from more_itertools import chunked

from samehand.handwriting.model import Model
from samehand.search.ranking import DEEPEST, Ranked, rank
from samehand.store.filters import Filter, equal
from samehand.store.interface import Store
from samehand.verification.hits import LEADING
from samehand.verification.samples import Sample
from samehand.writers.chains import Verdict

# Another scan of the query has no verdict.
ORDER = ("same", None, "inconclusive")


def whole_hand(
    store: Store,
    model: Model,
    link: Callable[..., list[Verdict]],
    samples: Sequence[Sample],
    *,
    itself: Filter,
    where: Filter,
    **known: Any,
) -> list[tuple[Ranked, Verdict]]:
    """Of the pages that pass `where`: those judged `same`, then other scans of the query, then the doubtful ones.

    Any page that passes `itself` may link the others. `link` is `link_pages`, and `known` are more of its options.
    """
    ranking = partial(rank, store, model, [sample.description for sample in samples])
    leading = [hit.page.id for hit in ranking(where=itself, top=LEADING)]
    excluded = [id_ for clause in itself for id_ in store.ids((~clause,))]
    verdicts = {each.pop("id"): each for each in link(store, model, samples, leading, excluded=excluded, **known)}
    batches = chunked(verdicts, DEEPEST)
    ranked = (hit for ids in batches for hit in ranking(where=(*where, equal("id", *ids)), top=len(ids)))
    found = [(hit, verdicts[hit.page.id]) for hit in ranked]
    return sorted(found, key=lambda each: (ORDER.index(each[1]["verdict"]), -each[0].score, each[0].page.id))
