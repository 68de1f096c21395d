"""A scholar's work in a real browser: keeping the archive, and deciding about its writers."""

import json
import re
import socket
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from samehand import Archive
from samehand.writers import doubts
from samehand.writers.applying import changing_groups
from tests.web.browsers import drop
from tests.web.conftest import serving
from tests.workers import Workers, database, wait_until


def press(tab, name, role="button"):
    within = tab.locator("dialog[open]") if tab.locator("dialog[open]").count() else tab
    within.get_by_role(role, name=re.compile(f"^{name}(?!\\w)")).first.click()


def standing(client):
    """The kinds of the decisions, once the pages have followed them."""
    with changing_groups(client.site.archive.store):
        return [each["kind"] for each in reversed(client.site.archive.decisions()) if not each["withdrawn"]]


def group_of(client, writer):
    return client.get(f"api/pages/{client.id_of(f'generated-{writer:03}-01.jpg')}").json()["group"]


@pytest.fixture
def empty(location, request, tmp_path):
    """A client of a new archive: embedded, or on OpenSearch with workers."""
    with ExitStack() as stack:
        broker = None
        if location.startswith("http"):
            workers = stack.enter_context(
                Workers(database(request.getfixturevalue("broker_url"), 11), tmp_path / "log")
            )
            for kind in ("ingest", "verify"):
                workers.start(kind)
            broker = workers.broker
        archive = stack.enter_context(Archive(location, broker=broker))
        yield stack.enter_context(serving(archive, scans=tmp_path / "kept"))


def test_from_a_folder_of_scans_to_a_dated_and_checked_hand(tab, empty, jpeg, library, tmp_path):
    (diary := tmp_path / "Diary").mkdir()
    for name, content in {
        **{f"f{leaf}.jpg": jpeg(writer, leaf) for leaf, writer in {1: 2, 2: 2, 10: 7, 11: 7}.items()},
        "f3.jpg": jpeg(1)[:9000],
        "f4.jpg": b"",
    }.items():
        (diary / name).write_bytes(content)
    tab.goto(f"{empty.url}#/archive")
    drop(tab, diary)
    tab.get_by_label("leaves of a volume").check()
    expect(tab.get_by_label("Name of the volume")).to_have_value("Diary")
    press(tab, "Add")
    expect(tab.locator(".job")).to_have_count(1)
    tab.get_by_label("IIIF manifest").fill(library)
    tab.keyboard.press("Enter")
    tab.reload()
    expect(tab.locator(".job")).to_contain_text(["Finished: 2 indexed", "Finished"], timeout=120_000)
    expect(tab.locator("#holdings")).to_have_text("6 pages")
    press(tab, "6 files")
    expect(tab.locator("dialog li")).to_contain_text([re.compile("f4.jpg.*empty"), re.compile("f3.jpg.*truncated")])
    tab.keyboard.press("Escape")
    with tab.expect_download() as download:
        press(tab, "Download this list")
    assert "truncated" in download.value.path().read_text(encoding="utf-8")

    table = tmp_path / "list.csv"
    table.write_text("file,written,collection\nf1.jpg,1823,Deeds\nf2.jpg,1829-1831,Wills\nlost.jpg,1900,Wills\n")
    drop(tab, table)
    expect(tab.locator("dialog")).to_contain_text("line 4: “lost.jpg” matches no page")
    tab.get_by_label("Date", exact=True).select_option("written")
    expect(tab.locator(".roles")).to_contain_text("1823")
    press(tab, "Apply")
    expect(tab.locator(".job").first).to_contain_text("2 updated")

    press(tab, "Diary", "link")
    runs = ["f1.jpg to f2.jpg", "Could not be read", "f10.jpg to f11.jpg"]
    expect(tab.locator(".runs li")).to_contain_text(runs)
    tab.locator(".runs a").first.click()
    expect(tab.locator(".heading")).to_contain_text("3 pages · 1823–1831")
    expect(tab.locator(".profile")).to_contain_text(re.compile("Deeds.*Wills.*Diary"))
    press(tab, "1 page undated", "link")
    expect(tab.locator(".card")).to_have_text([re.compile("A letter, 1r.*By the Library")])
    expect(tab.get_by_role("link", name="At the library")).to_have_attribute("href", "https://library.example/letter")
    tab.locator(".card > a").click()
    expect(tab.locator(".answer h2")).to_have_text("2 pages in this hand")
    expect(tab.locator(".dating[open]")).to_contain_text(re.compile("1823–1831.*Deeds.*from a single volume"))

    press(tab, "Writer", "link")
    press(tab, "Review", "link")
    expect(tab.locator(".heading")).to_contain_text("Page 1 of 3")
    for key in "ar":
        tab.keyboard.press(key)
    wait_until(lambda: tab.wait_for_timeout(50) or standing(empty) == ["assign", "take out"])

    tab.goto(f"{empty.url}#/ungrouped")
    tab.get_by_role("checkbox").check()
    press(tab, "Remove…")
    expect(tab.locator("dialog")).to_contain_text("Remove 1 page")
    press(tab, "Remove")
    expect(tab.locator(".shelf .empty")).to_be_visible()
    press(tab, "Archive", "link")
    press(tab, "Clear them all")
    expect(tab.locator(".tallies")).to_contain_text("5indexed0without handwriting0could not be read")


def test_writer_is_named_merged_and_split_and_any_decision_is_undone_once(tab, editor):
    archive, ours, theirs = editor.site.archive, group_of(editor, 1), group_of(editor, 2)
    archive.name(theirs, "Bob")
    tab.goto(f"{editor.url}#/writers?group={ours}")
    press(tab, "Name…")
    tab.get_by_label("Name of this writer").fill("<b>The abbey’s</b> clerk")
    tab.get_by_label("Note").fill("signed")
    tab.get_by_role("button", name="Save name").dblclick()
    expect(tab.locator("h1")).to_have_text("<b>The abbey’s</b> clerk")
    expect(tab.locator(".profile")).to_contain_text(
        re.compile("Given by a person.*signed.*Generated writer 1.*overruled")
    )

    press(tab, "Merge with…")
    tab.locator("dialog").get_by_role("searchbox").fill("Bo")
    tab.keyboard.press("Enter")
    expect(tab.locator("dialog .card")).to_have_count(1)
    press(tab, "Bob")
    expect(tab.locator("dialog")).to_contain_text("Choose the one that stands")
    tab.get_by_role("radio", name="Bob").check()
    press(tab, "Merge")
    expect(tab.locator("h1")).to_have_text("Bob")
    expect(tab.locator(".card")).to_have_count(6)

    for box in tab.get_by_role("checkbox", name="generated-001").all()[:2]:
        box.check()
    tab.get_by_role("button", name="Split off").dblclick()
    expect(tab.locator(".card")).to_have_count(4)
    archive.name(group_of(editor, 3), "A colleague’s")
    tab.locator("#notice").get_by_role("button", name="Undo").dblclick()
    expect(tab.locator(".card")).to_have_count(6)
    assert standing(editor) == ["name", "name", "merge", "name"]

    press(tab, "History of this writer", "link")
    tab.get_by_role("button", name="Undo: merged").dblclick()
    expect(tab.locator(".withdrawn")).to_contain_text(["Took 2 pages", "Merged"])
    assert standing(editor) == ["name"] * 3

    tab.goto(f"{editor.url}#/writers?group={ours}")
    press(tab, "Rename…")
    tab.get_by_label("Name of this writer").fill("")
    press(tab, "Save name")
    expect(tab.locator("h1")).to_have_text("Generated writer 1")


def test_review_starts_with_the_stranger_and_the_search_learns_from_each_key(tab, editor):
    archive, group, stranger = editor.site.archive, group_of(editor, 1), editor.id_of("generated-009-01.jpg")
    own = editor.id_of("generated-001-02.jpg")
    archive.store.update({stranger: {"group": group, "writer": None}})  # as a regrouping might

    def hand_after(key, *decisions):
        tab.keyboard.press(key)
        wait_until(lambda: tab.wait_for_timeout(50) or standing(editor) == list(decisions))
        (record,) = archive.search(own, whole_hand=True)
        return {hit["id"] for hit in record["hits"] if hit["verdict"] == "same"}

    tab.goto(f"{editor.url}#/review?group={group}")
    expect(tab.locator(".against h2")).to_have_text("generated-009-01.jpg")
    assert stranger in hand_after("a", "assign")
    expect(tab.locator(".heading")).to_contain_text("Page 2 of 4 · 1 accepted")
    assert stranger not in hand_after("u")
    expect(tab.locator(".against h2")).to_have_text("generated-009-01.jpg")
    assert len(hand_after("r", "take out")) == 2
    expect(tab.locator(".heading")).to_contain_text("1 rejected")
    hand_after("n", "take out", "not handwriting")
    assert archive.status()["skipped"] == 1

    tab.goto(f"{editor.url}#/ungrouped")
    tab.get_by_role("checkbox").check()
    press(tab, "Name its writer…")
    tab.get_by_label("Name of this writer").fill("Zoe")
    tab.keyboard.press("Enter")
    expect(tab.locator(".card")).to_contain_text(["Zoe"])
    press(tab, "Assign…")
    press(tab, "Generated writer 9")
    expect(tab.locator(".shelf .empty")).to_be_visible()
    assert archive.page(stranger)["group"] == archive.page(editor.id_of("generated-009-02.jpg"))["group"]


def test_suggested_merges_are_made_or_turned_down(tab, editor):
    archive = editor.site.archive
    a, b, c, d = (editor.id_of(f"generated-00{writer}-01.jpg") for writer in (1, 2, 3, 4))
    archive.store.update({id_: {"writer": None} for id_ in (a, b, c, d)})
    archive.store.put_state(doubts.STATE, json.dumps([[1.6, a, b, "alike"], [1.2, c, d, "less alike"]]).encode())
    tab.goto(f"{editor.url}#/merges")
    expect(tab.locator(".suggestion")).to_contain_text([re.compile(r"writer 1 3 pages.*writer 2.*\+1\.6"), "+1.2"])
    press(tab, "Two writers")
    expect(tab.locator(".suggestion")).to_have_count(1)
    press(tab, "One writer")
    expect(tab.locator("dialog")).to_contain_text("Merge these two writers")
    press(tab, "Merge")
    expect(tab.locator(".suggestion")).to_have_count(0)
    assert standing(editor) == ["keep apart", "merge"] and archive.page(c)["group"] == archive.page(d)["group"]


def test_reload_shows_the_grouping_that_waits_and_a_hanging_address_is_cancelled(tab, serve, archive):
    client = serve(archive)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        tab.goto(f"{client.url}#/writers")
        expect(tab.locator(".heading")).to_contain_text("No pages are grouped")
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/manifest.json"
        client.post("api/ingest/address", json={"url": url}).raise_for_status()
        press(tab, "Group the archive")
        expect(tab.locator(".job")).to_have_count(2)
        tab.reload()
        expect(tab.locator(".job")).to_contain_text(["Waiting", url])
        expect(tab.locator(".heading")).not_to_contain_text("No pages are grouped")
        tab.locator(".job", has_text=url).get_by_role("button", name="Cancel").click()
        expect(tab.locator("#notice")).to_contain_text("12 groups; of the pages, 36 joined")
        expect(tab.locator(".writer")).to_have_count(12)
