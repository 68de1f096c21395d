import hashlib
from io import StringIO

import pytest
from lxml import html

from samehand import verify

HOSTILE = "<img src=x onerror=alert(1)>"


def read_report(path):
    page = html.parse(path)
    assert {source.partition("/")[0] for source in page.xpath("//@src | //@href")} == {"data:image"}
    assert not page.xpath("//script | //link")
    return page


def words_of(page):
    return " ".join(" ".join(page.xpath("//body//text()")).split())


def test_comparison_report_holds_all_that_an_examiner_signs_for(samehand, tmp_path, jpeg):
    files = [tmp_path / f"{HOSTILE}.jpg", tmp_path / "b.jpg"]
    for sheet, file in enumerate(files):
        file.write_bytes(jpeg(3, sheet))
    fields = ("--case", f"7 {HOSTILE}", "--examiner", "Åsa & Co", "--notes", "Seen.\n</p><script>")
    (record,) = samehand("verify", *files, "--report", tmp_path / "report.html", *fields, "--cite", "--json").records
    text = words_of(page := read_report(tmp_path / "report.html"))
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    assert [each["sha256"] for each in record["citation"]["pages"]] == hashes
    for expected in (
        *("One writer: A was written by", "Two writers:", record["reference"], "Same hand", "times as likely"),
        *(
            "is at its cap" if record["capped"] else "is not at its cap",
            f"{record['log10_lr']:+.1f}",
            f"Sound ({record['quality'][0]:.2f})",
        ),
        *(f"Case 7 {HOSTILE}", "Examiner Åsa & Co", "Seen. </p><script>", *hashes, record["caution"]),
        record["citation"]["text"],
    ):
        assert expected in text
    assert page.xpath("string(//td[@class='here'])").lower().startswith(record["strength"].split()[0])
    assert "signature" not in (text + samehand("verify", *files).out).lower()
    assert len(page.xpath("//div[@class='shapes']//img")) >= 12
    assert page.xpath("//figcaption[.='The scan']")
    assert samehand("verify", *files, *fields).status == 2


def test_report_of_known_samples_gives_each_its_crop_its_ratio_and_its_fate(samehand, scans, tmp_path):
    questioned, *known = (scans / f"generated-{name}.jpg" for name in ("001-01", "001-02", "001-03", "008-01"))
    asked = ("verify", questioned, "--known", known[0], f"{known[1]}@0,0,1500,400", known[2], questioned)
    (record,) = samehand(*asked, "--report", tmp_path / "report.html", "--cite", "--json").records
    rows = [" ".join(row.itertext()) for row in read_report(tmp_path / "report.html").xpath("//tr[td[@class='name']]")]
    assert ["Left out" in row for row in rows] == [False, False, False, True, True]
    assert ["region 0,0,1500,400" in row for row in rows] == [False, False, True, False, False]
    for row, each in zip(rows[1:4], record["known"], strict=False):
        assert f"{each['log10_lr']:+.1f}".replace("-", "−") in row
    assert "001-03.jpg (region 0,0,1500,400" in record["citation"]["text"]
    assert "008-01" not in record["citation"]["text"]
    assert "does not fit the other known samples; left out" in samehand(*asked).out


@pytest.mark.parametrize(
    ("other", "options", "words"),
    [
        ("001-01", {}, "Two scans of one sheet"),
        ("001-02", {"region_b": (60, 60, 200, 80)}, "Too little writing"),
        ("001-02", {"region_b": (0, 0, 40, 40)}, "no writing"),
    ],
)
def test_report_of_what_cannot_be_weighed_gives_the_reason_and_no_ratio(scans, other, options, words):
    verify(scans / "generated-001-01.jpg", scans / f"generated-{other}.jpg", report=(report := StringIO()), **options)
    text = words_of(page := html.fromstring(report.getvalue()))
    assert words in text
    assert "times as likely" not in text
    assert not page.xpath("//div[@class='shapes'] | //table[@class='scale']")


def test_report_from_the_second_page_of_hits_speaks_only_of_those(samehand, ingested, scans, tmp_path):
    asked = ("search", scans / "generated-001-01.jpg", "--archive", ingested, "--report", tmp_path / "report.html")
    for options, words in [
        (("--offset", 20, "--top", 5), "ranks 21 to 25"),
        (("--text", "absent"), "No page was searched"),
    ]:
        samehand(*asked, *options)
        assert words in read_report(tmp_path / "report.html").xpath("string(//p[@class='verdict'])")


def test_search_report_has_each_query_with_its_hits_or_its_error(samehand, ingested, tmp_path, jpeg):
    (tmp_path / "broken.jpg").write_bytes(b"not an image")
    (tmp_path / "known.jpg").write_bytes(jpeg(2))
    (tmp_path / "stranger.jpg").write_bytes(jpeg(40))
    queries = [tmp_path / name for name in ("broken.jpg", "known.jpg", "stranger.jpg")]
    ran = samehand(
        "search", *queries, "--archive", ingested, "--top", 3, "--report", tmp_path / "report.html", "--json"
    )
    page = read_report(tmp_path / "report.html")
    found, missed = page.xpath("//p[@class='verdict']/text()")
    assert (found, missed[:2], "the nearest 3" in missed) == ("3 pages in this hand", "No", True)
    hashes = page.xpath("//dt[.='SHA-256']/following-sibling::dd[1]/text()")
    assert hashes[:4] == [hashlib.sha256(jpeg(2)).hexdigest(), *(hit["sha256"] for hit in ran.records[1]["hits"])]
    assert ran.records[0]["error"] in page.xpath("string(//body)")


def test_search_report_pictures_a_writer_and_a_page_that_were_asked_for_by_name(archive, scans):
    asked = ["Generated writer 2", archive.page(scans / "generated-005-01.jpg")["id"]]
    archive.search_report(archive.search(asked, top=2), asked, report := StringIO())
    page = html.fromstring(report.getvalue())
    sources = page.xpath("//section[@class='exhibit']//dt[.='Source']/following-sibling::dd[1]/text()")
    assert [source.rpartition("generated-")[2][:3] for source in sources] == ["002", "002", "002", "005"]
    assert "Search for the hand of Generated writer 2, as on generated-002" in words_of(page)


def test_report_with_its_name_forgotten_does_not_replace_a_scan(samehand, scans, tmp_path, jpeg):
    (scan := tmp_path / "letter.jpg").write_bytes(jpeg(1))
    ran = samehand("verify", "--report", scan, scans / "generated-001-01.jpg", scans / "generated-001-02.jpg")
    assert (ran.status, scan.read_bytes()) == (2, jpeg(1))
