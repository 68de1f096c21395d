"""From files to hits, through the archive."""

from os.path import basename

import numpy as np
import pytest

from samehand import Archive
from samehand.generated import generate_page
from tests.sources.library import manifest
from tests.sources.pages import encoded
from tests.sources.test_images import EXACT, LOSSY, oriented
from tests.sources.test_listing import fill, zipped

WAYS = {
    "microfilm negative": lambda g: encoded(~g),
    "exif rotation": lambda g: encoded(np.rot90(g), "JPEG", quality=95, exif=oriented(6)),
    "zip": lambda g: zipped({"1.png": encoded(g)}),
    **{way: EXACT[way] for way in ("12 bits in a colour tiff", "ink on a transparent ground", "png with a wrong dpi")},
    **{way: LOSSY[way] for way in ("cmyk jpeg", "pdf that claims 72 dpi")},
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hits")
    fill(folder, {f"scans/{w}-{s}.png": encoded(generate_page(w, s, lines=5)) for w in range(1, 6) for s in (2, 3)})
    with Archive(folder / "archive") as archive:
        assert {record["status"] for record in archive.ingest(folder / "scans")} == {"indexed"}
        yield archive


def best_hits(archive, query):
    [result] = archive.search(query, top=2, all=True)
    return {basename(hit["source"]) for hit in result["hits"]}


@pytest.mark.parametrize("way", WAYS)
def test_page_finds_its_writer_however_it_is_stored(way, archive, grey):
    assert best_hits(archive, WAYS[way](grey)) == {"1-2.png", "1-3.png"}


def test_manifest_finds_its_writer_without_being_ingested(archive, library, grey):
    assert best_hits(archive, library.put("/m", manifest(library.put_image("/a", grey)))) == {"1-2.png", "1-3.png"}


def test_pages_without_writing_are_skipped_and_bad_files_fail_alone(grey, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (56, 64), np.uint8)
    black = np.random.default_rng(0).integers(0, 9, (900, 700), np.uint8)
    skipped = {"blank": encoded(generate_page(1, 1, lines=0)), "black": encoded(black), "tiny": encoded(noise)}
    fill(tmp_path / "scans", skipped | {"empty": b"", "half": encoded(grey, "JPEG")[:9999], "page": encoded(grey)})
    with Archive(tmp_path / "archive") as archive:
        found = {basename(record["source"]): record["status"] for record in archive.ingest(tmp_path / "scans")}
    assert found == dict.fromkeys(skipped, "skipped") | {"empty": "failed", "half": "failed", "page": "indexed"}
