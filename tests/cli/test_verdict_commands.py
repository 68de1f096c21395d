import re
import shutil

import pytest


def page(scans, writer, sheet):
    return scans / f"generated-{writer:03}-{sheet:02}.jpg"


def test_verify_explains_itself(samehand, scans):
    ran = samehand("verify", page(scans, 1, 1), page(scans, 1, 2))
    assert ran.status == 0
    for words in ("same", "support for one writer", "CSAFE", "were called the same hand", "forged"):
        assert words in ran.out


def test_verify_flags_a_known_sample(samehand, scans):
    ran = samehand("verify", page(scans, 1, 1), "--known", page(scans, 1, 2), page(scans, 1, 3), page(scans, 2, 1))
    assert re.search("generated-002-01.jpg .* it does not fit", ran.out)


def test_pairs_from_a_spreadsheet_go_on_past_a_bad_file(samehand, scans, tmp_path, ingested):
    for name, writer, sheet in [("x", 1, 1), ("y", 1, 2), ("z", 2, 1)]:
        shutil.copy(page(scans, writer, sheet), tmp_path / f"{name}.jpg")
    rows = 'A;B;Region B\r\nx.jpg;y.jpg;\r\n\r\nx.jpg;gone.jpg;\r\nx.jpg;z.jpg;\r\nx.jpg;y.jpg;"0,0,200,120"\r\n'
    (tmp_path / "pairs.csv").write_text(rows, "utf-8-sig")
    ran = samehand("verify", "--pairs", tmp_path / "pairs.csv", "--archive", ingested, "--json")
    assert ran.status == 3 and "gone.jpg" in ran.err
    assert [(record["b"], record.get("verdict")) for record in ran.records] == [
        ("y.jpg", "same"),
        ("gone.jpg", None),
        ("z.jpg", "different"),
        ("y.jpg", "inconclusive"),
    ]


@pytest.mark.parametrize("arguments", [["a"], ["a", "b", "c"], ["a", "--pairs", "p"], ["a", "b", "--known", "c"]])
def test_verify_refuses_a_muddled_request(samehand, arguments):
    assert samehand("verify", *arguments).status == 2


def test_identify_prints_the_name(samehand, scans, ingested):
    ran = samehand("identify", page(scans, 3, 1), "missing.jpg", "--archive", ingested)
    assert ran.status == 3 and "generated-003-01.jpg: Generated writer 3" in ran.out


def test_group_prints_each_page_and_takes_decisions(samehand, scans, archive):
    at = "--archive", archive.store.location
    records = samehand("group", *at, "--json").records
    assert len(records) == 36 and len({record["group"] for record in records}) == 12
    assert "several pages" in samehand("group", *at, "--take-out", scans).err
    assert samehand("group", *at, "--take-out", f"{page(scans, 1, 1)}#page=x").status == 2
    assert samehand("group", *at, "--take-out", page(scans, 1, 1)).status == 0
    shown = samehand("group", *at).out
    assert "12 candidate writers with 35 pages; 1 page alone." in shown and "Where the hand changes" in shown
    assert "Undone" in samehand("group", *at, "--undo").err
    assert samehand("group", *at, "--show", "--json").records == records
