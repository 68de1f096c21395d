"""When and where a hand wrote, by the catalogue entries of the pages that a search has found in it."""

from collections import Counter
from collections.abc import Sequence

from samehand.records import Dated, Dating, Hit, SearchRecord


def with_dating(record: SearchRecord) -> SearchRecord:
    """Doubtful hits do not count, and neither do other scans of the query's own sheet."""
    hand = [hit for hit in record.get("hits", ()) if hit["verdict"] == "same" and not hit["duplicate"]]
    return record | {"dating": dating_of(hand)} if hand else record


def dating_of(hand: Sequence[Hit]) -> Dating:
    dated = [hit for hit in hand if hit["date_from"] and hit["date_to"]]
    dates = Counter((int(str(hit["date_from"])[:4]), int(str(hit["date_to"])[:4])) for hit in dated)
    firsts, lasts = [first for first, _ in dates], [last for _, last in dates]
    return Dating(
        years=[min(firsts), max(lasts)] if dated else [],
        timeline=[Dated(years=list(years), pages=pages) for years, pages in sorted(dates.items())],
        collections=dict(Counter(hit["collection"] for hit in dated or hand if hit["collection"]).most_common()),
        pages=len(hand),
        dated=len(dated),
        volumes=len({hit["volume"] for hit in dated}),
        basis=_basis(hand, dated, (min(lasts), max(firsts)) if dated else None),
    )


def _basis(hand: Sequence[Hit], dated: Sequence[Hit], surely: tuple[int, int] | None) -> str:
    found = f"the {len(hand):,} pages" if len(hand) > 1 else "the one page"
    if not surely:
        return f"No catalogue gives a date for {found} found in this hand."
    volumes, linked = len({hit["volume"] for hit in dated}), sum(bool(hit["via"]) for hit in dated)
    share = found if len(dated) == len(hand) else f"{len(dated):,} of {found}"
    sentences = [
        f"It rests on the catalogue's dates for {share} found in this hand, "
        + (f"from {volumes:,} volumes." if volumes > 1 else "from a single volume."),
        linked and f"Of those, {linked:,} {'were' if linked > 1 else 'was'} reached through other pages of the hand.",
        surely[0] < surely[1] and f"By those dates, the hand was at work by {surely[0]} and still in {surely[1]}.",
        "This page may be earlier or later than any of them.",
    ]
    return " ".join(str(sentence) for sentence in sentences if sentence)
