"""Folders and ZIP files as people keep them."""

import io
import ntpath
import os
import zipfile
from types import SimpleNamespace

import pytest

from samehand.errors import InputError
from samehand.sources import files, links
from samehand.sources.reading import Unreadable, list_pages, locate, open_query, read_page
from tests.platforms import linux_only, posix_only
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
    return [os.path.relpath(page.source, folder).replace(os.sep, "/") for page in pages]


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


@posix_only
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


@linux_only
def test_name_that_is_not_text_is_reported_in_text(png, tmp_path):
    fill(tmp_path, {os.fsdecode(b"m\xfcnster.png"): png})
    [page] = list_pages([tmp_path])
    assert page.source.endswith("m\\xfcnster.png") and "UTF-8" in page.reason


@posix_only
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
    assert pages[4].volume == str(tmp_path / "box.dat" / "b")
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


def test_only_what_was_meant_as_a_page_fails_in_a_folder(png, tmp_path):
    others = {"badge.svg": b"<svg/>", "favicon.ico": b"\0\0\1\0", "__init__.py": b"", "Makefile": b"all:"}
    others |= {"tsconfig.json": b"{ // notes", "font.woff2": b"wOF2\0", "lib.jar": zipped({"A.class": b"\0"})}
    meant = {"0001": b"\0" * 9, "a.JPG": b"", "b.sid": b"msid", "c.json": b'{"type": "Manifest", "items": ['}
    fill(tmp_path, others | meant)
    assert sorted(names(list_pages([tmp_path]), tmp_path)) == list(meant)


def test_record_that_gave_pages_before_is_reported_when_it_is_emptied(tmp_path):
    fill(tmp_path, {"mets.xml": b""})
    [page] = list_pages([tmp_path], known={str(tmp_path / "mets.xml"): "stamp"}.get)
    assert (page.page, page.reason) == (None, "the file is empty.")


def test_cut_zip_does_not_pass_for_the_zip_that_it_holds(png, tmp_path):
    data = zipped({"1.png": png, "inner.zip": zipped({"2.png": png}), "3.png": png}, zipfile.ZIP_STORED)
    fill(tmp_path, {"box.zip": data[: data.rindex(b"PK\3\4") + 40]})
    assert "truncated" in failure(tmp_path)


def zipped_in(encoding, members):
    """As a Mac or Windows writes it, without saying how its names are encoded."""
    stand_ins = {name: chr(ord("Q") + n) * len(name.encode(encoding)) for n, name in enumerate(members)}
    data = zipped({stand_ins[name]: content for name, content in members.items()})
    for name, stand_in in stand_ins.items():
        data = data.replace(stand_in.encode(), name.encode(encoding))
    return data


@pytest.mark.parametrize(
    ("written", "encoding", "name"),
    [
        ("He\u0301le\u0300ne.png", "utf-8", "Hélène.png"),
        *((name, "cp850", name) for name in ("Hélène.png", "Núñez.png", "Søren/Århus.png")),
        ("Иванов.png", "cp866", "Иванов.png"),
        ("古文書/01.png", "cp932", "古文書/01.png"),
    ],
)
def test_names_in_a_zip_are_read_as_they_were_written(written, encoding, name, png, tmp_path):
    fill(tmp_path, {"box.zip": zipped_in(encoding, {written: png})})
    assert names(list_pages([tmp_path]), tmp_path / "box.zip") == [name]
    undecoded = written.encode(encoding).decode("cp437")
    assert only_scan(tmp_path / "box.zip" / undecoded).width == only_scan(tmp_path / "box.zip" / name).width == 80


@pytest.mark.parametrize(
    ("link", "path"),
    [
        ("file:///C:/scans/1.tif", r"C:\scans\1.tif"),
        ("file://C:/scans/1.tif", r"C:\scans\1.tif"),
        ("file:/C:/scans/1.tif", r"C:\scans\1.tif"),
        ("FILE://localhost/C:/old%20scans/1.tif", r"C:\old scans\1.tif"),
        (r"C:\scans\1.tif", r"C:\scans\1.tif"),
        ("file://server/share/1.tif", r"\\server\share\1.tif"),
        ("file:////server/share/1.tif", r"\\server\share\1.tif"),
        (r"\\server\share\1.tif", r"\\server\share\1.tif"),
        ("file://images/1.tif", r"C:\book\images\1.tif"),
        (r"images\1.tif", r"C:\book\images\1.tif"),
    ],
)
def test_link_leads_to_its_file_on_windows(link, path, monkeypatch):
    monkeypatch.setattr(links, "os", SimpleNamespace(path=ntpath))
    monkeypatch.setattr(files, "exists", path.__eq__)
    assert links.Origin("", r"C:\book\mets.xml", ()).resolve(link) == path


def test_name_in_a_zip_never_names_a_drive(png, tmp_path):
    fill(tmp_path, {"box.zip": zipped({"C:\\scans\\1.png": png})})
    assert names(list_pages([tmp_path]), tmp_path / "box.zip") == ["scans/1.png"]
