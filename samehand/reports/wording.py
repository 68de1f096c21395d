"""Results in words, the same on the page, in the terminal, in a report and in a citation."""

from collections.abc import Mapping
from typing import Any

HEADINGS = {"same": "Same hand", "different": "Different hand", "inconclusive": "Inconclusive", None: "Not verified"}
ATTRIBUTIONS = {
    "person": "named by a person",
    "catalogue": "named by the catalogue",
    "inferred": "name inferred from the handwriting",
    None: "grouped by handwriting",
}


def heading(record: Mapping[str, Any]) -> str:
    return "Two scans of one sheet" if record["duplicate"] else HEADINGS[record["verdict"]]


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}."


def plural(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def ratio_figure(record: Mapping[str, Any]) -> str:
    return f"{record['log10_lr']:+.1f}".replace("-", "−") + (", at its cap" if record.get("capped") else "")


def search_answer(record: Mapping[str, Any]) -> str:
    """What this stretch of a ranking establishes, and no more."""
    hits, first = record["hits"], record.get("offset", 0) + 1
    same, open_ = (sum(hit["verdict"] == verdict for hit in hits) for verdict in ("same", "inconclusive"))
    last = first + len(hits) + record["rejected"] - 1
    if not record["total"]:
        return "No page was searched: the archive has no other that meets the conditions"
    if last < first:
        return f"The ranking ends before rank {first:,}"
    among = f"the nearest {last:,}" if first == 1 else f"ranks {first:,} to {last:,}"
    if same:
        unfinished = record["next_offset"] is not None and hits[-1]["verdict"] == "same" and hits[-1]["rank"] == last
        found = f"{plural(same, 'page')} in this hand"
        return f"{found} among {among}" if first > 1 else f"At least {found}" if unfinished else found
    if open_:
        return f"None of {among} is confirmed in this hand, and {open_:,} {'is' if open_ == 1 else 'are'} inconclusive"
    if not record["rejected"] and not any(hit["verdict"] or hit["duplicate"] for hit in hits):
        return "The hits were ranked, and not verified"
    other = "other sheet" if any(hit["duplicate"] for hit in hits) else "page"
    return f"No {other} in this hand was found among {among}"
