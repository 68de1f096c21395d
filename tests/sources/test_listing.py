"""Folders and ZIP files as people keep them."""

import io
import os
import zipfile

import pytest

from samehand.errors import InputError
from samehand.sources import files
from samehand.sources.reading import Unreadable, list_pages, locate, open_query, read_page
from tests.sources.pages import encoded, failure, only_scan, outcomes
from tests.sources.test_images import pdf_of


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def fill(folder, contents):
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def names(pages, folder):
    return [os.path.relpath(page.source, folder) for page in pages]


@pytest.fixture
def png(grey):
    return encoded(grey[:60, :80])


def test_folder_is_listed_in_natural_order_without_its_clutter(png, tmp_path):
    clutter = ["Thumbs.db", ".DS_Store", "._p1.png", "__MACOSX/p1.png", ".git/x", "labels.csv", "README", "all.md5"]
    fill(tmp_path, dict.fromkeys(clutter, b"x") | dict.fromkeys(["p10.png", "P2.png", "p1", "box/scan.txt"], png))
    fill(tmp_path, {"finding aid.xml": b"<ead/>", "list.xlsx": zipped({"[Content_Types].xml": b"", "a.png": png})})
    pages = list(list_pages([tmp_path]))
    assert names(pages, tmp_path) == ["p1", "P2.png", "p10.png", "box/scan.txt"]
    assert [page.volume for page in pages] == [str(tmp_path)] * 3 + [str(tmp_path / "box")]


def test_each_bad_file_has_its_cause_and_the_rest_are_read(png, tmp_path):
    fill(tmp_path, {"a.jpg": b"", "b.png": b"words", "c.tif": b"<html>", "d.zip": zipped({"a": png})[:99], "z": png})
    (tmp_path / "e.jpg").symlink_to("gone")
    os.mkfifo(tmp_path / "f.jpg")
    (tmp_path / "g.jpg").symlink_to("g.jpg")
    *reasons, good = (outcome for _, outcome in outcomes(tmp_path))
    causes = ["empty", "not an image", "web page", "truncated", "no such file", "not a regular file", "symbolic links"]
    assert [cause in reason for cause, reason in zip(causes, reasons, strict=True)] == [True] * 7
    assert good.width == 80


def test_file_named_by_the_user_is_never_passed_over(tmp_path):
    fill(tmp_path, {"notes.txt": b"words"})
    assert "not an image" in failure(tmp_path / "notes.txt")
    assert "no such file" in failure(tmp_path / "missing")
    assert "not a path" in failure("")


def test_name_that_is_not_text_is_reported_in_text(png, tmp_path):
    fill(tmp_path, {os.fsdecode(b"m\xfcnster.png"): png})
    [page] = list_pages([tmp_path])
    assert page.source.endswith("m\\xfcnster.png") and "UTF-8" in page.reason


def test_links_and_repeats_end_and_list_each_page_once(png, tmp_path, monkeypatch):
    fill(tmp_path, {"box/1.png": png})
    (tmp_path / "box" / "self").symlink_to(tmp_path)
    (tmp_path / "alias").symlink_to("box")
    monkeypatch.chdir(tmp_path)
    pages = list_pages([".", "box/1.png", "alias/../box/", (tmp_path / "box" / "1.png").as_uri()])
    assert [page.source for page in pages] == [locate("alias/1.png")] == [str(tmp_path / "box" / "1.png")]


def test_unchanged_files_are_listed_without_being_opened(grey, png, tmp_path, monkeypatch):
    fill(tmp_path, {"1.png": png, "1.xml": b"<alto/>", "2.png": png, "book.pdf": pdf_of(grey, grey, grey)})
    first = list(list_pages([tmp_path]))
    stamps = {page.source: page.stamp for page in first}
    opened, head = [], files.head
    monkeypatch.setattr(files, "head", lambda path: opened.append(os.path.basename(path)) or head(path))
    assert list(list_pages([tmp_path], known=stamps.get)) == first
    assert not opened

    fill(tmp_path, {"1.xml": b"<alto></alto>", "book.pdf": pdf_of(grey)})
    changed = [page for page in list_pages([tmp_path], known=stamps.get) if page not in first]
    assert names(changed, tmp_path) == opened == ["1.png", "book.pdf"]
    assert changed[1].pages == 1


def test_zip_is_a_folder(grey, png, tmp_path):
    members = {"b/2.png": png, "b\\10.png": png, "../up.png": png, "book.pdf": pdf_of(grey, grey), "b/bad.png": b"x"}
    members |= {"__MACOSX/._2.png": b"x", "list.csv": b"x", "inner.zip": zipped({"c/3.png": png})}
    fill(tmp_path, {"box.dat": zipped(members)})
    pages = list(list_pages([tmp_path]))
    expected = ["book.pdf", "book.pdf", "inner.zip/c/3.png", "up.png", "b/2.png", "b/10.png", "b/bad.png"]
    assert names(pages, tmp_path / "box.dat") == expected
    assert [read_page(page).width for page in pages[:-1]] == [grey.shape[1]] * 2 + [80] * 4
    assert isinstance(pages[-1], Unreadable)
    assert pages[4].volume == f"{tmp_path}/box.dat/b"
    assert only_scan(pages[2].source).sha256 == only_scan(png).sha256


def test_zip_as_a_query_gives_its_good_pages_and_then_its_error(png):
    scans = open_query(zipped({"1.png": png, "2.png": b"x", "3.png": png}))
    assert [next(scans)[0], next(scans)[0]] == [1, 3]
    with pytest.raises(InputError, match=r"as bytes: 2\.png: not an image"):
        next(scans)


def test_zip_with_no_pages_says_so(tmp_path):
    fill(tmp_path, {"box.zip": zipped({"notes.txt": b"words"}), "log.ndjson": b"{}\n{}\n"})
    assert "holds no pages" in failure(tmp_path)


def test_encrypted_zip_says_so(png, tmp_path):
    data = bytearray(zipped({"1.png": png}))
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    fill(tmp_path, {"box.zip": data})
    assert "encrypted" in failure(tmp_path)


def test_zips_nested_past_the_limit_are_refused(png, tmp_path):
    data = zipped({"1.png": png})
    for _ in range(3):
        data = zipped({"inner.zip": data})
    fill(tmp_path, {"box.zip": data})
    assert "nested past the limit" in failure(tmp_path)


def test_empty_folder_is_no_query(tmp_path):
    with pytest.raises(InputError, match="holds no pages"):
        only_scan(tmp_path)
