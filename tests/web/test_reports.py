"""Compare, letter forms, reports, citations and exports: in a real browser, on each store."""

import csv
import hashlib
import io
import json
import re
from urllib.parse import urlencode

import pytest
from iiif_prezi3 import Manifest
from lxml import etree, html
from playwright.sync_api import expect

from samehand import Archive
from tests.reports.test_forms import letter_on
from tests.servers import scratch_archive
from tests.web.conftest import serving


@pytest.fixture(scope="module", params=["embedded", "opensearch"])
def site(request, reader):
    if request.param == "embedded":
        yield reader
        return
    with scratch_archive(request.getfixturevalue("opensearch_url")) as location:
        reader.site.archive.copy_to(location)
        with Archive(location) as archive, serving(archive) as client:
            yield client


def saved(tab, control):
    with tab.expect_download() as download:
        control.click()
    return download.value.path().read_text("utf-8-sig")


def press_letter(tab, site, page_id, canvas):
    canvas.scroll_into_view_if_needed()
    spot = "(canvas, [x, y]) => new DOMPoint(x, y).matrixTransform(canvas.getScreenCTM()).toJSON()"
    point = canvas.evaluate(spot, list(letter_on(site.site.archive.exhibit(page_id).query.outlines)))
    tab.mouse.click(point["x"], point["y"])


def test_examiner_adds_and_crops_known_samples_and_saves_a_report(tab, site, scans):
    a, b = (site.id_of(f"generated-006-0{sheet}.jpg") for sheet in (1, 2))
    tab.goto(f"{site.url}#/compare?a={a}&b={b}")
    tab.get_by_role("link", name="Add a known sample").click()
    tab.locator("input[type=file][multiple]").set_input_files(
        [scans / f"generated-{name}.jpg" for name in ("006-03", "009-01")]
    )
    expect(tab.locator(".samples tr").last).to_contain_text(re.compile("B3.*009-01.*Left out"))
    tab.get_by_role("button", name="B2", exact=True).click()
    second = tab.get_by_role("region", name="Page B2")
    second.get_by_role("button", name="Box a passage").click()
    second.get_by_label("Height").fill("400")
    tab.keyboard.press("Enter")
    expect(second.get_by_role("button", name="Whole page")).to_be_visible()
    expect(tab.locator(".ruling h2")).to_have_text("Same hand")

    tab.get_by_role("button", name="Save a report").click()
    tab.get_by_label("Case").fill("<i>7/24</i>")
    tab.get_by_label("Notes").fill("Originals seen.")
    report = html.fromstring(saved(tab, tab.get_by_role("button", name="Save", exact=True))).xpath("string(//body)")
    tab.get_by_role("button", name="Cite").click()
    citation = tab.get_by_label("Citation").input_value()
    for expected in ("<i>7/24</i>", "Originals seen.", "006-03.jpg, region 0,0,1500,400", "Left out", citation):
        assert expected in report
    assert "signature" not in tab.locator("main").inner_text().lower()


def test_pressed_letter_is_shown_on_the_other_page_across_its_writer_and_in_rivals(tab, site):
    a, b = site.id_of("generated-004-01.jpg"), site.id_of("generated-004-02.jpg")
    tab.goto(f"{site.url}#/compare?a={a}&b={b}")
    expect(tab.locator(".shape").first).to_be_visible()
    press_letter(tab, site, a, tab.locator(".canvas").first)
    titles = ["On this page", "On the other page", "Writer’s other pagesGenerated writer 4", *["Rival hand"] * 4]
    expect(tab.locator(".nearest h3")).to_contain_text(titles)
    expect(tab.locator(".canvas").last.locator(".mark")).to_have_count(4)

    tab.locator("a.form").first.click()
    expect(tab.locator("h1")).to_contain_text("generated-004-03.jpg")
    expect(tab.locator(".canvas.zoomed .mark.asked")).to_have_count(11)
    plate = html.fromstring(saved(tab, tab.get_by_role("button", name="Save as a plate")))
    shown = tab.locator(".form img").evaluate_all("(images) => images.map((image) => image.src)")
    assert plate.xpath("//img/@src")[1:] == shown
    tab.set_viewport_size({"width": 360, "height": 740})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_search_and_writer_hand_their_results_on(tab, site):
    page = site.get(f"api/pages/{site.id_of('generated-007-01.jpg')}").json()
    tab.goto(f"{site.url}#/search?page={page['id']}")
    tab.get_by_role("button", name="Export hits").click()
    tab.get_by_role("dialog").get_by_label("Inconclusive").uncheck()
    rows = list(csv.DictReader(io.StringIO(saved(tab, tab.get_by_role("button", name="Save", exact=True)))))
    assert [(row["writer"], row["query_sha256"]) for row in rows] == [(page["writer"], page["sha256"])] * 2

    tab.goto(f"{site.url}#/writers?group={page['group']}")
    expect(tab.locator(".typical a.form")).to_have_count(16)
    tei = etree.fromstring(saved(tab, tab.get_by_role("button", name="Save as TEI")).encode())
    assert tei.findtext(".//{*}handNote/{*}locus") == "generated-007-01.jpg–generated-007-03.jpg"
    tab.get_by_role("button", name="Cite").click()
    expect(tab.get_by_label("Citation")).to_have_value(re.compile(page["sha256"][:16]))


def test_hit_that_a_search_left_in_doubt_stays_so_on_the_page_and_in_its_report(tab, reader):
    pair = {"a": reader.id_of("generated-007-01.jpg"), "b": reader.id_of("generated-007-02.jpg")}
    crops = (pair | {"region_a": f"0,60,{width},100"} for width in range(700, 1600, 100))
    pair = next(crop for crop in crops if reader.get("api/verify", params=crop).json()["verdict"] == "same")
    tab.goto(f"{reader.url}#/compare?{urlencode(pair | {'searched': 10**9})}")
    expect(tab.locator(".ruling h2")).to_have_text("Inconclusive")
    expect(tab.locator(".ruling")).to_contain_text("a search of 1,000,000,000 pages")
    tab.get_by_role("button", name="Save a report").click()
    report = html.fromstring(saved(tab, tab.get_by_role("button", name="Save", exact=True)))
    assert report.xpath("//p[contains(@class, 'verdict')]/text()") == ["Inconclusive"]
    assert "another could be as alike" in report.xpath("string(//body)")
    tab.get_by_role("region", name="Page A").get_by_role("button", name="Whole page").click()
    expect(tab).to_have_url(re.compile(r"\?a=\w+&b=\w+&searched="))


def test_shape_is_lit_on_both_pages(tab, reader):
    tab.goto(f"{reader.url}#/compare?a={reader.id_of('generated-006-01.jpg')}&b={reader.id_of('generated-006-02.jpg')}")
    expect(tab.locator(".basis img")).to_have_js_property("naturalWidth", 440)
    pages, shape = tab.locator(".canvas").all(), tab.locator(".shape.shared").first
    shape.hover()
    for page, times in zip(pages, re.findall(r"\d+", shape.get_attribute("aria-label")), strict=True):
        expect(page.locator(".mark")).to_have_count(int(times))
    tab.mouse.move(0, 0)
    expect(tab.locator(".mark")).to_have_count(0)
    shape.press("Enter")
    expect(tab.locator(".canvas.zoomed")).to_have_count(2)
    pages[0].press("0")
    expect(pages[0]).to_have_attribute("viewBox", "0 0 1500 780")
    tab.get_by_role("button", name="Ink used").first.click()
    expect(pages[0].locator("image[href*=ink]")).to_have_count(1)


def test_report_of_a_query_that_has_gone_is_a_message_and_the_other_page_stays(tab, reader, jpeg):
    query = reader.post("api/queries", files={"file": ("letter.jpg", jpeg(2))}).json()["id"]
    tab.goto(f"{reader.url}#/compare?a={query}&b={reader.id_of('generated-002-01.jpg')}")
    tab.get_by_role("button", name="Save a report").click()
    tab.on("download", lambda download: pytest.fail(f"{download.suggested_filename} was saved"))
    reader.site.uploads.discard(reader.site.uploads.find(query)[0])
    tab.get_by_role("button", name="Save", exact=True).click()
    expect(tab.get_by_role("dialog")).to_contain_text("This query has gone")
    tab.reload()
    expect(tab.get_by_role("region", name="Page A")).to_contain_text("This query has gone")
    expect(tab.get_by_role("region", name="Page B")).to_contain_text("generated-002-01.jpg")


def test_hits_and_hands_are_exported_and_cited_without_the_folders_of_a_public_server(serve, grouped, scans):
    with Archive(grouped) as archive:
        public = serve(archive, read_only=True)
        page = public.id_of("generated-003-01.jpg")
        group = public.get(f"api/pages/{page}").json()["group"]
        hands = {"where": f"group={group}"}
        answers = {
            name: public.get(f"api/{path}", params=asked).raise_for_status().content
            for name, (path, asked) in {
                "hits": ("exports/hits", {"page": page, "verdict": "same"}),
                "pages": ("exports/pages", {"format": "jsonl", "volume_of": page}),
                "tei": ("exports/hands", hands | {"format": "tei"}),
                "iiif": ("exports/hands", hands | {"format": "iiif"}),
                "search": ("citations/search", {"page": page}),
                "writer": (f"citations/writers/{group}", {}),
                "page": (f"citations/pages/{page}", {}),
                "forms": (f"writers/{group}/forms", {}),
            }.items()
        }
        image = json.loads(answers["iiif"])["items"][0]["items"][0]["items"][0]["body"]["id"]
        assert public.get(image).headers["content-type"] == "image/jpeg"
        assert public.get("api/exports/pages", params={"where": f"volume={scans}"}).status_code == 400
    assert not [name for name, content in answers.items() if str(scans.parent).encode() in content]
    hashes = [hashlib.sha256((scans / f"generated-003-0{n}.jpg").read_bytes()).hexdigest() for n in (1, 2, 3)]
    rows = list(csv.DictReader(io.StringIO(answers["hits"].decode("utf-8-sig"))))
    assert {(row["query_sha256"], row["sha256"]) for row in rows} == {(hashes[0], other) for other in hashes[1:]}
    for name in ("search", "writer"):
        assert {each["sha256"] for each in json.loads(answers[name])["pages"]} >= set(hashes)
    assert etree.fromstring(answers["tei"]).xpath("//*[@type='SHA-256']/text()") == hashes
    assert len(Manifest(**json.loads(answers["iiif"])).structures) == 1
