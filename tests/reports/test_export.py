import base64
import csv
import io
import json
import shutil
from contextlib import closing

import pytest
from PIL import Image

from samehand import Archive, SamehandError, UsageError
from samehand.sources.reading import list_pages
from tests.sources.library import Library, manifest


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_cells_that_look_like_formulas_stay_text(archive, tmp_path):
    *_, last = archive.store.scan()
    fields = {"=header": "+1+1", "note": " =2", "place": 'Århus, "x"\nDenmark', "page": "recto"}
    archive.store.update({last.id: {"writer": "=HYPERLINK(1)", "fields": fields}})
    assert archive.export("pages", tmp_path / "pages.csv") == 36
    row = read_csv(tmp_path / "pages.csv")[-1]
    assert [row[name] for name in ("writer", "'=header", "note")] == ["'=HYPERLINK(1)", "'+1+1", "' =2"]
    assert [row[name] for name in ("place", "page", "catalogue page")] == [fields["place"], "1", "recto"]


def test_hits_keep_their_order_and_negative_numbers_stay_numbers(archive, scans, tmp_path):
    records = archive.search([scans / "generated-001-01.jpg", tmp_path / "absent.jpg"], all=True, top=35)
    archive.export(records, tmp_path / "hits.csv")
    archive.export(records, tmp_path / "hits.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "hits.jsonl").read_text().splitlines()]
    for line, hit in zip(lines, records[0]["hits"], strict=True):
        assert line.items() >= {"query": records[0]["query"], "query_page": 1, **hit}.items()
    assert [float(row["score"]) for row in read_csv(tmp_path / "hits.csv")] == [line["score"] for line in lines]
    assert lines[-1]["score"] < 0


def test_groups_come_largest_first(archive):
    pages = list(archive.store.scan())
    archive.store.update({page.id: {"group": group} for page, group in zip(pages, "abbab", strict=False)})
    archive.export("groups", file := io.StringIO(), format="jsonl")
    rows = [json.loads(line) for line in file.getvalue().splitlines()]
    assert [(row["group"], row["group_size"]) for row in rows] == [("b", 3)] * 3 + [("a", 2)] * 2


@pytest.mark.parametrize("fate", ["moved", "replaced"])
def test_manifest_holds_its_pictures_even_when_the_scans_have_gone(scans, tmp_path, fate):
    with Archive(tmp_path / "archive") as archive:
        kept, gone = (shutil.copy(scans / f"generated-001-0{at}.jpg", tmp_path / f"{at}.jpg") for at in (1, 2))
        archive.ingest([kept, gone])
        archive.store.update({page.id: {"fields": {"note": "<img src=x>"}} for page in archive.store.scan()})
        gone.unlink() if fate == "moved" else shutil.copy(scans / "generated-002-01.jpg", gone)
        archive.export("pages", tmp_path / "manifest.json")
    canvases = json.loads((tmp_path / "manifest.json").read_text())["items"]
    bodies = [canvas["items"][0]["items"][0]["body"]["id"] for canvas in canvases]
    widths = [Image.open(io.BytesIO(base64.b64decode(body.partition(",")[2]))).width for body in bodies]
    assert widths[0] == canvases[0]["width"] == canvases[1]["width"] > widths[1]
    assert canvases[0]["metadata"][-1]["value"] == {"none": ["<span>&lt;img src=x&gt;</span>"]}


def test_manifest_repeats_the_librarys_statement_and_links_only_to_a_real_home_page(scans, tmp_path):
    with closing(Library()) as library, Archive(tmp_path / "archive") as archive:
        images = [library.put(f"/{n}.jpg", (scans / f"generated-00{n}-01.jpg").read_bytes()) for n in (1, 2)]
        document = manifest(*images, requiredStatement={"value": {"en": ["By the Library"]}})
        document["items"][0]["homepage"] = [{"id": f"{library.url}/folio-1"}]
        list(archive.ingest(library.put("/manifest", document)))
        archive.export("pages", tmp_path / "manifest.json")
    exported = json.loads((tmp_path / "manifest.json").read_text())
    assert [page["id"] for each in exported["items"] for page in each.get("homepage", [])] == [f"{library.url}/folio-1"]
    for each in (exported, *exported["items"]):
        assert each["requiredStatement"]["value"] == {"none": ["By the Library"]}


def test_published_manifest_is_one_that_samehand_itself_reads(archive, tmp_path):
    output, base = tmp_path / "hand 2.json", "https://library.example/iiif/"
    assert archive.export("pages", output, where=["writer=Generated writer 2"], base_url=base) == 3
    saved = sorted(f"{base}hand%202-images/{path.name}" for path in (tmp_path / "hand 2-images").iterdir())
    assert sorted(page.image for page in list_pages([output])) == saved


def test_export_that_fails_leaves_the_earlier_file(archive, tmp_path):
    def failing():
        raise SamehandError("the store went away")
        yield

    (output := tmp_path / "hits.csv").write_text("earlier")
    with pytest.raises(SamehandError):
        archive.export(failing(), output)
    assert [path.read_text() for path in tmp_path.glob("hits*")] == ["earlier"]
    with pytest.raises(UsageError, match=r"\.csv"):
        archive.export("pages", tmp_path / "pages.xls")
    with pytest.raises(SamehandError, match="cannot be written"):
        archive.export("pages", tmp_path / "absent" / "pages.csv")


def test_manifest_gives_the_name_that_stands_beside_the_catalogues(archive):
    archive.name(page := archive.pages(limit=1)["pages"][0]["id"], "Ann")
    archive.export("pages", output := io.StringIO(), format="iiif", where={"id": page})
    (canvas,) = json.loads(output.getvalue())["items"]
    facts = {fact["label"]["none"][0]: fact["value"]["none"][0] for fact in canvas["metadata"]}
    assert (facts["writer"], facts["writer_from"], facts["catalogue writer"]) == ("Ann", "person", "Generated writer 1")
