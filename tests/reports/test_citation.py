import csv
import hashlib
from datetime import UTC, datetime
from importlib.metadata import version

import pytest

from samehand import NotFound, UsageError
from samehand.reports.wording import search_answer


def test_citation_of_a_hand_names_its_pages_and_stands_for_exactly_those(samehand, archive):
    pages = archive.store.find(limit=13)
    archive.store.update({page.id: {"group": "g1", "group_name": "Ann"} for page in pages})
    (citation,) = samehand("cite", "g1", "--archive", archive.location, "--json").records
    assert [each["sha256"] for each in citation["pages"]] == [page.sha256 for page in pages]
    listed = hashlib.sha256("".join(sorted(f"{page.sha256} 1\n" for page in pages)).encode()).hexdigest()
    today = f"{datetime.now(UTC):%Y-%m}"
    for part in ("Ann", "13 pages", pages[0].sha256[:16], listed[:16], archive.model_id, version("samehand"), today):
        assert part in citation["text"]
    assert "3 by Generated writer 1, named by the catalogue;" in citation["text"]
    assert "Generated writer 1 (named by the catalogue)" in archive.cite(pages[0].source)["text"]
    with pytest.raises(NotFound, match="no such group or page"):
        archive.cite("g2")


def test_exported_hits_can_be_cited_and_chosen_by_verdict(samehand, archive, tmp_path, jpeg):
    (query := tmp_path / "letter.jpg").write_bytes(jpeg(2))

    def exported(*verdicts):
        choice = [part for verdict in verdicts for part in ("--verdict", verdict)]
        samehand("export", "hits", query, *choice, "--archive", archive.location, "--output", tmp_path / "hits.csv")
        with (tmp_path / "hits.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    (citation,) = samehand("cite", "--search", query, "--archive", archive.location, "--json").records
    same = exported("same")
    assert [row["writer"] for row in same] == ["Generated writer 2"] * 3
    assert [row["sha256"] for row in same] == [page["sha256"] for page in citation["pages"][1:4]]
    assert {citation["pages"][0]["sha256"], *(row["query_sha256"] for row in same)} == {
        hashlib.sha256(jpeg(2)).hexdigest()
    }
    assert {(row["model"], row["version"], row["run"]) for row in same} == {
        (archive.model_id, citation["version"], citation["date"])
    }
    assert {row["verdict"] for row in exported("same", "different")} == {"same", "different"}
    with pytest.raises(UsageError, match="Only hits"):
        archive.export("pages", tmp_path / "pages.csv", verdicts="same")


@pytest.mark.parametrize(
    ("verdicts", "more", "answer"),
    [
        ([], {"total": 0}, "No page was searched: the archive has no other that meets the conditions"),
        ([], {"offset": 80}, "The ranking ends before rank 81"),
        ([], {"rejected": 20}, "No page in this hand was found among the nearest 20"),
        ([], {"rejected": 20, "offset": 20}, "No page in this hand was found among ranks 21 to 40"),
        (["inconclusive"], {"rejected": 4}, "None of the nearest 5 is confirmed in this hand, and 1 is inconclusive"),
        (["same", "same"], {"more": True}, "At least 2 pages in this hand"),
        (["same", "inconclusive"], {}, "1 page in this hand"),
        ([], {"whole_hand": True}, "No page in this hand was found among the 50 pages searched"),
        (["same"], {"offset": 20, "rejected": 1}, "1 page in this hand among ranks 21 to 22"),
        ([None], {}, "The hits were ranked, and not verified"),
    ],
)
def test_answer_claims_no_more_than_its_stretch_of_the_ranking_shows(verdicts, more, answer):
    hits = [{"verdict": each, "duplicate": False, "rank": rank} for rank, each in enumerate(verdicts, 1)]
    record = {"hits": hits, "total": 50, "rejected": 0, "offset": 0, "more": False, "whole_hand": False}
    assert search_answer(record | more) == answer
