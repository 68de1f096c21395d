import hashlib

from lxml import html

HOSTILE = "<img src=x onerror=alert(1)>"


def read_report(path):
    page = html.parse(path)
    assert {source.partition("/")[0] for source in page.xpath("//@src | //@href")} == {"data:image"}
    assert not page.xpath("//script | //link")
    return page


def test_comparison_report_holds_the_verdict_hashes_model_figures_and_limits(samehand, tmp_path, jpeg):
    files = [tmp_path / f"{HOSTILE}.jpg", tmp_path / "b.jpg"]
    for sheet, file in enumerate(files):
        file.write_bytes(jpeg(3, sheet))
    (record,) = samehand("verify", *files, "--report", tmp_path / "report.html", "--json").records
    page = read_report(tmp_path / "report.html")
    text = page.xpath("string(//body)")
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    for expected in ("Same hand", HOSTILE, *hashes, record["model"], record["caution"], f"{record['log10_lr']:+.1f}"):
        assert expected in text
    assert len(page.xpath("//div[@class='shapes']//img")) >= 16
    assert page.xpath("//figcaption[.='The scan']")


def test_report_of_known_samples_says_which_was_left_out(samehand, scans, tmp_path):
    questioned, *known = (scans / f"generated-{name}.jpg" for name in ("001-01", "001-02", "001-03", "008-01"))
    assert samehand("verify", questioned, "--known", *known, "--report", tmp_path / "report.html").status == 0
    headings = read_report(tmp_path / "report.html").xpath("//h3/text()")
    assert ["left out" in heading for heading in headings] == [False, False, False, True]


def test_search_report_has_each_query_with_its_hits_or_its_error(samehand, ingested, tmp_path, jpeg):
    (tmp_path / "broken.jpg").write_bytes(b"not an image")
    (tmp_path / "known.jpg").write_bytes(jpeg(2))
    (tmp_path / "stranger.jpg").write_bytes(jpeg(40))
    queries = [tmp_path / name for name in ("broken.jpg", "known.jpg", "stranger.jpg")]
    ran = samehand(
        "search", *queries, "--archive", ingested, "--top", 3, "--report", tmp_path / "report.html", "--json"
    )
    page = read_report(tmp_path / "report.html")
    assert page.xpath("//p[@class='verdict']/text()") == ["3 pages in this hand", "No page in this hand was found"]
    hashes = page.xpath("//dt[.='SHA-256']/following-sibling::dd[1]/text()")
    assert hashes[:4] == [hashlib.sha256(jpeg(2)).hexdigest(), *(hit["sha256"] for hit in ran.records[1]["hits"])]
    assert ran.records[0]["error"] in page.xpath("string(//body)")


def test_report_with_its_name_forgotten_does_not_replace_a_scan(samehand, scans, tmp_path, jpeg):
    (scan := tmp_path / "letter.jpg").write_bytes(jpeg(1))
    ran = samehand("verify", "--report", scan, scans / "generated-001-01.jpg", scans / "generated-001-02.jpg")
    assert (ran.status, scan.read_bytes()) == (2, jpeg(1))
