"""The page as people use it, in a real browser."""

import base64
import re
import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from samehand import Archive
from samehand.generated import generate_page

HAND_OVER = """([type, name, content]) => {
    const data = new DataTransfer();
    data.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], name));
    const event = new Event(type, { bubbles: true, cancelable: true });
    event[type === "drop" ? "dataTransfer" : "clipboardData"] = data;
    document.querySelector(".drop").dispatchEvent(event);
}"""


def hand_over(tab, name, content, how="drop"):
    expect(tab.locator(".drop").first).to_be_visible()
    tab.evaluate(HAND_OVER, [how, name, base64.b64encode(content).decode()])


def confirmed(tab):
    return tab.locator(".hit:has(.verdict.same)")


def expect_hand(tab, writer, pages=3):
    """The writer's pages lead the hits, and the heading counts the hits that are confirmed."""
    expect(tab.locator(f".hit:nth-child(-n+{pages}) .facts")).to_have_text([f"Generated writer {writer}"] * pages)
    expect(tab.locator(".answer")).to_contain_text("searched")
    expect(tab.locator(".answer h2")).to_contain_text(f"{confirmed(tab).count() or 'No'} page")


@pytest.mark.parametrize("how", ["drop", "paste"])
def test_scan_shows_hits_at_once_and_then_their_verdicts(tab, reader, jpeg, how):
    tab.goto(reader.url)
    tab.evaluate("""() => {
        const fetch = window.fetch, held = new Promise((release) => (window.release = release));
        window.fetch = async (url, options) => {
            if (/search(?!.*verify=false)/.test(url)) await held;
            return fetch(url, options);
        };
    }""")
    hand_over(tab, "letter.jpg", jpeg(4), how)
    expect(tab.locator(".hit .pending")).to_have_count(20)
    tab.evaluate("release()")
    expect_hand(tab, 4)
    expect(confirmed(tab).first).to_contain_text("support for one writer")
    expect(confirmed(tab).first.locator("img")).to_have_js_property("naturalWidth", 1320)


def test_stranger_is_not_found_and_rejected_hits_can_be_shown_and_paged(tab, reader, jpeg, tmp_path):
    (tmp_path / "stranger.jpg").write_bytes(jpeg(40))
    tab.goto(reader.url)
    tab.locator("input[type=file]").set_input_files(tmp_path / "stranger.jpg")
    expect(tab.locator(".answer h2")).to_have_text("No page in this hand was found")
    expect(tab.locator(".hit.rejected").first).to_be_hidden()
    tab.get_by_label("Show rejected hits").check()
    expect(tab.locator(".hit:visible")).to_have_count(20)
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator(".hit:visible")).to_have_count(16)
    expect(tab.locator(".hit .rank").first).to_have_text("21")


def test_box_round_a_passage_searches_for_that_hand_at_an_address_of_its_own(tab, reader):
    two_hands = np.vstack([generate_page(2, 9, lines=6), generate_page(9, 9, lines=6)])
    tab.goto(reader.url)
    hand_over(tab, "two.png", cv2.imencode(".png", two_hands)[1].tobytes())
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
    tab.locator(".facet a", has_text="Generated writer 5").click()
    expect(tab.locator(".answer")).to_contain_text("No page in this hand was found3 pages searched")


def test_compare_lights_a_shape_up_on_both_pages(tab, reader):
    tab.goto(f"{reader.url}#/search?page={reader.id_of('generated-006-01.jpg')}")
    confirmed(tab).first.get_by_role("link", name="Compare").click()
    expect(tab.locator(".ruling h2")).to_have_text("Same hand")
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
    report = reader.get(tab.get_by_role("link", name="Save a report").get_attribute("href"))
    assert "Same hand" in report.text


def test_writer_is_named_merged_and_the_merge_undone(tab, editor):
    tab.goto(f"{editor.url}#/writers")
    tab.locator(".writer a").first.click()
    tab.get_by_label("Name of this writer").fill("<b>The abbey’s</b> clerk")
    tab.keyboard.press("Enter")
    expect(tab.locator("h1")).to_have_text("<b>The abbey’s</b> clerk")
    tab.get_by_role("link", name="Merge with…").click()
    tab.get_by_role("button", name="Merge with this").first.click()
    expect(tab.locator(".card:not(.writer)")).to_have_count(6)
    tab.locator("#notice").get_by_role("button", name="Undo").click()
    expect(tab.locator(".card")).to_have_count(3)
    tab.get_by_role("button", name="Take out").last.click()
    expect(tab.locator(".card")).to_have_count(2)

    tab.get_by_role("link", name="Volume").first.click()
    expect(tab.locator(".leaves a")).to_have_count(36)
    colours = tab.locator(".leaves a").evaluate_all("(leaves) => leaves.map((leaf) => leaf.style.background)")
    assert len(set(colours) - {""}) == 12
    assert colours.count("") == 1
    expect(tab.locator("table")).to_contain_text("<b>The abbey’s</b> clerk")


def test_broken_upload_is_explained_and_the_next_one_works(tab, reader, jpeg):
    tab.goto(reader.url)
    hand_over(tab, "<i>half<i>.jpg", jpeg(1)[:9000])
    expect(tab.locator("#notice")).to_contain_text(re.compile(r"<i>half<i>\.jpg: .*truncated"))
    hand_over(tab, "whole.jpg", jpeg(1))
    expect_hand(tab, 1)
    expect(tab.locator("#notice")).to_be_empty()


def test_scans_are_added_and_their_failures_listed(tab, editor, jpeg, tmp_path):
    (tmp_path / "new.jpg").write_bytes(jpeg(3))
    (tmp_path / "half.jpg").write_bytes(jpeg(3)[:9000])
    tab.goto(f"{editor.url}#/archive")
    tab.locator("input[type=file]").set_input_files([tmp_path / "new.jpg", tmp_path / "half.jpg"])
    expect(tab.get_by_role("progressbar")).to_be_visible()
    expect(tab.locator(".failures tr")).to_have_text([re.compile("half.jpg.*failed.*truncated")], timeout=120_000)
    expect(tab.locator("#holdings")).to_have_text("37 pages")
    pages = [editor.get(f"api/pages/{editor.id_of(name)}").json() for name in ("new.jpg", "generated-003-01.jpg")]
    assert pages[0]["group"] == pages[1]["group"]


def test_token_is_asked_for_once(tab, serve, grouped, tmp_path):
    with Archive(shutil.copytree(grouped, tmp_path / "private")) as archive:
        tab.goto(serve(archive, token="a token for these tests only", read_only=True).url + "#/writers")
        tab.get_by_label("Access token").fill("a token for these tests only")
        tab.keyboard.press("Enter")
        expect(tab.locator(".writer .strip").first).to_have_js_property("naturalWidth", 600)
        tab.reload()
        expect(tab.locator(".writer")).to_have_count(12)
        expect(tab.get_by_role("button", name="Undo")).to_have_count(0)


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
        f"volume?page={a}": ".leaves",
        "archive": ".tallies",
    }.items():
        tab.goto(f"{reader.url}#/{view}")
        expect(tab.locator(last).first).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, view
