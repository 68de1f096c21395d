"""The page as people use it, in a real browser."""

import re
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from samehand import Archive
from samehand.generated import generate_page
from tests.web.browsers import drop, hand_over, touch

# Holds back the requests that match, until `release()`.
HOLD = """(pattern) => {
    const fetch = window.fetch, held = new Promise((release) => (window.release = release));
    window.fetch = async (url, options) => {
        if (new RegExp(pattern).test(`${url} ${options?.body?.get?.("file")?.name}`)) await held;
        return fetch(url, options);
    };
}"""


@pytest.fixture
def file(tmp_path):
    def written(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return written


def confirmed(tab):
    return tab.locator(".hit:has(.verdict.same)")


def expect_hand(tab, writer, pages=3):
    """The writer's pages lead the hits, and the heading counts the hits that are confirmed."""
    expect(tab.locator(f".hit:nth-child(-n+{pages}) .facts")).to_have_text([f"Generated writer {writer}"] * pages)
    expect(tab.locator(".answer")).to_contain_text("searched")
    expect(tab.locator(".answer h2")).to_contain_text(f"{confirmed(tab).count() or 'No'} page")


def test_scan_shows_hits_at_once_and_then_its_whole_hand(tab, reader, jpeg, file):
    tab.goto(reader.url)
    tab.evaluate(HOLD, "search(?!.*verify=false)")
    drop(tab, file("letter.jpg", jpeg(4)))
    expect(tab.locator(".hit .pending")).to_have_count(20)
    tab.evaluate("release()")
    expect_hand(tab, 4)
    expect(tab.locator(".answer h2")).to_have_text("3 pages in this hand")
    expect(confirmed(tab).first).to_contain_text("support for one writer")
    expect(confirmed(tab).first.locator("img")).to_have_js_property("naturalWidth", 1320)
    expect(confirmed(tab).first.get_by_role("link", name="Compare")).to_have_attribute(
        "href", re.compile("searched=36")
    )
    tab.get_by_role("link", name="Nearest pages").click()
    expect(tab.locator(".answer h2")).to_have_text("In this hand: 3 of the 20 nearest pages")


def test_later_scan_replaces_a_slow_one_and_keeps_the_switches(tab, reader, jpeg, file):
    tab.goto(f"{reader.url}#/search?page={reader.id_of('generated-001-01.jpg')}")
    tab.get_by_label("One hit a volume").check()
    expect(tab.locator(".answer h2")).to_have_text("1 volume in this hand")
    tab.evaluate(HOLD, "slow.jpg")
    drop(tab, file("slow.jpg", jpeg(4)))
    expect(tab.locator("#notice")).to_contain_text("slow.jpg")
    hand_over(tab, "paste", file("quick.jpg", jpeg(5)))
    expect(tab.locator(".query h1")).to_have_text("quick.jpg")
    tab.evaluate("release()")
    expect(confirmed(tab).locator(".facts")).to_have_text(["Generated writer 5"])
    assert reader.get("api/health").is_success and "slow.jpg" not in [
        each.name for each in reader.site.uploads._kept.values()
    ]
    expect(tab.get_by_label("One hit a volume")).to_be_checked()


def test_stranger_is_not_confirmed_and_rejected_hits_can_be_shown_paged_and_returned_to(tab, reader, jpeg, file):
    tab.goto(reader.url)
    tab.locator("input[type=file]").set_input_files(file("stranger.jpg", jpeg(40)))
    expect(tab.locator(".answer h2")).to_have_text(
        re.compile("^(Ruled out|The evidence leans against|No page is confirmed)")
    )
    expect(tab.locator(".hit.rejected").first).to_be_hidden()
    tab.get_by_label("Show unlikely and rejected hits").check()
    expect(tab.locator(".hit:visible .verdict:not(.pending)")).to_have_count(20)
    tab.get_by_role("link", name="Next").scroll_into_view_if_needed()
    place = tab.evaluate("scrollY")
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator(".hit:visible")).to_have_count(16)
    expect(tab.locator(".hit .rank").first).to_have_text("21")
    expect(tab.locator(".answer h2")).to_have_text(re.compile("(Ruled out:|leans against) these 16 pages"))
    tab.go_back()
    expect(tab.get_by_role("link", name="Next")).to_be_in_viewport()
    assert place > 2000


def test_headline_gives_the_real_reason(tab, reader, scans):
    tab.goto(reader.url)
    drop(tab, scans / "generated-002-01.jpg")
    expect(tab.locator(".stored")).to_contain_text("in the archive already")
    for typed in ("1790-1820", "year=1823"):
        tab.get_by_role("searchbox").fill(typed)
        tab.keyboard.press("Enter")
        expect(tab.locator(".filters .chip")).to_contain_text([typed[-4:]])
        expect(tab.locator(".answer h2")).to_have_text("No page meets these conditions, so nothing was searched")
    tab.locator(".filters .chip").click()
    tab.get_by_label("Other volumes only").check()
    expect(tab.locator(".answer h2")).to_have_text("The archive has no other volume to search")
    tab.goto(f"{reader.url}#/search?page={reader.id_of('generated-002-01.jpg')}&region=60,40,420,110")
    expect(tab.locator(".results")).to_contain_text(re.compile("little"))
    expect(tab.locator(".results")).not_to_contain_text("Ruled out")


def test_file_that_starts_with_a_cover_opens_at_its_first_written_page(tab, reader, tmp_path):
    cover, *pages = Image.new("L", (900, 600), 200), *(Image.fromarray(generate_page(n, 9)) for n in (6, 7))
    cover.save(tmp_path / "book.pdf", save_all=True, append_images=pages)
    tab.goto(reader.url)
    drop(tab, tmp_path / "book.pdf")
    expect(tab.locator(".query")).to_contain_text("Page 2 of 3")
    expect_hand(tab, 6)


def test_box_round_a_passage_searches_for_that_hand_at_an_address_of_its_own(tab, reader, file):
    two_hands = np.vstack([generate_page(2, 9, lines=6), generate_page(9, 9, lines=6)])
    tab.goto(reader.url)
    drop(tab, file("two.png", cv2.imencode(".png", two_hands)[1].tobytes()))
    expect(tab.locator(".canvas")).to_be_visible()
    frame = tab.locator(".canvas").bounding_box()
    tab.mouse.move(frame["x"] + 5, frame["y"] + frame["height"] / 2)
    tab.mouse.down()
    tab.mouse.move(frame["x"] + frame["width"] + 20, frame["y"] + frame["height"] + 20, steps=4)
    tab.mouse.up()
    expect(tab).to_have_url(re.compile(r"region=\d\d%2C6[12]\d%2C14\d\d%2C6[12]\d"))
    expect_hand(tab, 9)
    tab.reload()
    expect_hand(tab, 9)

    tab.get_by_role("button", name="Box a passage").press("Enter")
    tab.get_by_label("Top").press("ControlOrMeta+a")
    tab.keyboard.type("0")
    tab.keyboard.press("Enter")
    expect_hand(tab, 2)


def test_manifest_address_offers_its_canvases(tab, reader, library):
    tab.goto(reader.url)
    tab.get_by_label("IIIF manifest").fill(library)
    tab.keyboard.press("Enter")
    expect_hand(tab, 2)
    expect(tab.get_by_role("paragraph").filter(has_text="By the Library")).to_be_visible()
    tab.get_by_role("combobox").select_option(label="1v")
    expect_hand(tab, 7)


def test_archive_page_is_found_by_its_words_and_hits_are_narrowed_by_a_facet(tab, reader):
    tab.goto(reader.url)
    tab.get_by_role("searchbox").fill("writer 11")
    tab.keyboard.press("Enter")
    expect(tab.locator(".card")).to_have_count(3)
    tab.locator(".card a").first.press("Enter")
    expect_hand(tab, 11, pages=2)
    tab.locator("summary", has_text="Writer").click()
    tab.keyboard.press("Escape")
    expect(tab.locator(".facet[open]")).to_have_count(0)
    tab.keyboard.press("Enter")
    tab.locator(".facet a", has_text="Generated writer 5").click()
    expect(tab.locator(".answer")).to_contain_text(re.compile("(Ruled out|leans against).*3 pages searched"))


def test_broken_upload_is_explained_and_the_next_one_works(tab, reader, jpeg, file):
    tab.goto(reader.url)
    drop(tab, file("half&amp;.jpg", jpeg(1)[:9000]))
    expect(tab.locator("#notice")).to_contain_text(re.compile(r"half&amp;\.jpg: .*truncated"))
    drop(tab, file("whole.jpg", jpeg(1)))
    expect_hand(tab, 1)
    expect(tab.locator("#notice")).to_be_empty()


def test_token_is_asked_for_once(tab, serve, grouped, tmp_path):
    with Archive(shutil.copytree(grouped, tmp_path / "private")) as archive:
        tab.goto(serve(archive, token="a token for these tests only", read_only=True).url + "#/writers")
        tab.get_by_label("Access token").fill("a token for these tests only")
        tab.keyboard.press("Enter")
        expect(tab.locator(".writer .strip").first).to_have_js_property("naturalWidth", 600)
        tab.reload()
        expect(tab.locator(".writer")).to_have_count(12)
        tab.locator(".writer a").first.click()
        expect(tab.locator(".card")).to_have_count(3)
        expect(
            tab.get_by_text(re.compile("Merge|Review|Name…|History")).or_(tab.get_by_role("checkbox"))
        ).to_have_count(0)


def test_every_view_fits_a_phone(tab, reader):
    a, b = reader.id_of("generated-001-01.jpg"), reader.id_of("generated-002-01.jpg")
    group = reader.get(f"api/pages/{a}").json()["group"]
    tab.set_viewport_size({"width": 360, "height": 740})
    for view, last in {
        "search": ".card",
        f"search?page={a}": ".verdict.same",
        f"compare?a={a}": ".card",
        f"compare?a={a}&b={b}": ".shape",
        "writers": ".writer",
        f"writers?group={group}": ".card:not(.writer)",
        f"review?group={group}": ".against",
        "merges": "h1",
        "ungrouped": ".shelf .empty",
        "history": ".empty",
        "pages": ".card",
        f"volume?page={a}": ".leaves",
        "archive": ".tallies",
    }.items():
        tab.goto(f"{reader.url}#/{view}")
        expect(tab.locator(last).first).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_pinch_zooms_the_scan(tab, reader):
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.goto(f"{reader.url}#/search?page={reader.id_of('generated-001-01.jpg')}")
    box = tab.locator(".canvas").bounding_box()
    touch(tab, [[(180 + side * apart, box["y"] + box["height"] / 2) for side in (-1, 1)] for apart in (20, 40, 80)])
    expect(tab.locator(".canvas")).to_have_attribute("viewBox", re.compile(r" 37[45][.\d]* 19[45][.\d]*$"))
