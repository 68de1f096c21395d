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
LIMITS = [
    "The ratio weighs the handwriting alone. It is not the probability that one person wrote both.",
    "Scribes of one school can be more alike than the reference population, and one hand changes over the years.",
    "Check the ink that was used: print, stamps or a second hand in it weaken the result.",
]


def heading(record: Mapping[str, Any]) -> str:
    return "Two scans of one sheet" if record["duplicate"] else HEADINGS[record["verdict"]]


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.')}."


def plural(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def signed(number: float, digits: int = 1) -> str:
    return f"{number:+z.{digits}f}".replace("-", "−")


def ratio_figure(record: Mapping[str, Any]) -> str:
    return signed(record["log10_lr"]) + (", at its cap" if record.get("capped") else "")


def hypotheses(record: Mapping[str, Any]) -> list[str]:
    known = "the known samples" if len(record.get("known", ())) > 1 else "B"
    return [
        f"One writer: A was written by the person who wrote {known}.",
        f"Two writers: A was written by someone else, from a population like this one: {record['reference']}.",
    ]


def findings(record: Mapping[str, Any]) -> list[str]:
    """The reason for no verdict comes first, so that the ratio is never read without it."""
    said = [record["reason"], ratio_in_words(record) if record["log10_lr"] else None]
    if record["capped"]:
        said.append("the ratio is at its cap: the measurements go further than the labelled pairs can vouch for")
    if record["searched"] > 1 and not record["duplicate"]:
        said.append(f"B was found by a search of {plural(record['searched'], 'page')}, and the verdict allows for that")
        if record["verdict"] != "same":
            said.append("this is the pair alone: a search also weighs B against the other pages that it has confirmed")
    return [sentence(text) for text in said if text]


def ratio_in_words(record: Mapping[str, Any]) -> str:
    likelier, other = ("one writer", "two") if record["log10_lr"] > 0 else ("two writers", "one")
    times = float(f"{10 ** abs(record['log10_lr']):.2g}")
    odds = f"about {times:,.10g} times as likely with {likelier} as with {other}"
    return f"{record['strength']}: what was measured is {odds}"


def error_rates(rates: Mapping[str, Any]) -> str:
    same, different = (
        f"{100 * rates[key]:.2g}%" if rates[key] else "none" for key in ("false_same", "false_different")
    )
    return (
        f"Of the labelled pairs with {rates['amount']} of writing, {same} by two writers were called the same hand, "
        f"{different} by one writer were called different, and {rates['inconclusive']:.0%} were inconclusive."
    )


def plot_caption(record: Mapping[str, Any], population: str) -> str:
    said = [f"The curves are of pairs whose writers are known, from {population}."]
    said += ["The grey band gives no verdict."] * (record["method"] == "best")
    said += ["Each dot is one known sample by itself."] * (len(record.get("known", ())) > 1)
    return " ".join([*said, error_rates(record["error_rates"])])


def figures(record: Mapping[str, Any]) -> dict[str, str]:
    bits, correlation = record["mutual_information"], record["signature_correlation"]
    standing = record["signature_standing"]
    listed = {
        "Likelihood ratio": bits is not None
        and not record["duplicate"]
        and f"log₁₀ {ratio_figure(record)}{'' if record['capped'] else ', not at its cap'}",
        "Likeness of the strokes": correlation is not None
        and f"correlation {signed(correlation, 2)}"
        + ("" if standing is None else f"; {signed(standing)} standard deviations from the archive’s other hands"),
        "Difference in shapes": bits is not None
        and f"{bits:.3f} bits of mutual information; {record['adjusted_information']:.3f} adjusted for chance",
        "Shapes weighed": "{:,} of A and {:,} of B".format(*record["graphemes"]),
        "Population": record["reference"],
        "Model": f"{record['model']}, calibration {record['calibration']}, method {record['method']}",
    }
    return {name: value for name, value in listed.items() if value}


def limits(record: Mapping[str, Any]) -> list[str]:
    said = [record["caution"], *LIMITS]
    if "known" in record:
        said.append(
            "The known samples are taken on trust. If they were picked for looking like A, the ratio is too high."
        )
    if record["signature_correlation"] is not None:
        said.append(
            "The shapes shown are a part of the evidence. The likeness of the strokes is measured on all the ink."
        )
    return said


def quality(score: float, flaw: str | None) -> str:
    return f"Poor ({score:.2f}): {flaw}" if flaw else f"Sound ({score:.2f})"


def search_answer(record: Mapping[str, Any]) -> str:
    """What this stretch of a ranking establishes, and no more."""
    hits, first = record["hits"], record["offset"] + 1
    same, open_ = (sum(hit["verdict"] == verdict for hit in hits) for verdict in ("same", "inconclusive"))
    last = first + len(hits) + record["rejected"] - 1
    if not record["total"]:
        return "No page was searched: the archive has no other that meets the conditions"
    among = f"the nearest {last:,}" if first == 1 else f"ranks {first:,} to {last:,}"
    if record["whole_hand"]:
        among = f"the {plural(record['total'], 'page')} searched"
    elif last < first:
        return f"The ranking ends before rank {first:,}"
    if same:
        found = f"{plural(same, 'page')} in this hand"
        return f"{found} among {among}" if first > 1 else f"At least {found}" if record["more"] else found
    if open_:
        return f"None of {among} is confirmed in this hand, and {open_:,} {'is' if open_ == 1 else 'are'} inconclusive"
    if hits and not record["rejected"] and not any(hit["verdict"] or hit["duplicate"] for hit in hits):
        return "The hits were ranked, and not verified"
    other = "other sheet" if any(hit["duplicate"] for hit in hits) else "page"
    return f"No {other} in this hand was found among {among}"
