from samehand.writers.chains import Chains

PLACES = {"query": 0, "a": 3, "b": 1, "c": 6, "d": 9, "e": 8}


def link(a, b, log10_lr, verdict="same"):
    return a, b, {"verdict": verdict, "log10_lr": log10_lr}


def test_a_chain_keeps_only_the_pages_that_are_needed_and_the_weakest_verdict():
    links = [link("query", "a", 3), link("a", "b", 4), link("a", "c", 2.5), link("c", "d", 1.5, "inconclusive")]
    chains = Chains([*links, link("d", "e", 4)], lambda one, other: -abs(PLACES[one] - PLACES[other]))
    assert {id_: (hit["verdict"], hit["log10_lr"], hit["via"]) for id_, hit in chains.hits("query").items()} == {
        "a": ("same", 3, []),
        "b": ("same", 3, []),
        "c": ("same", 2.5, ["a"]),
        "d": ("inconclusive", 1.5, ["a", "c"]),
        "e": ("inconclusive", 1.5, ["a", "c"]),
    }
