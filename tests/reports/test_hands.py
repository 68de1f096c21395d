"""Hands as TEI and as IIIF ranges, against the TEI's own RELAX NG schema and the IIIF consortium's models."""

import csv
import io
import json
from importlib import resources

import pytest
from iiif_prezi3 import Manifest, Range
from lxml import etree

from samehand import UsageError
from samehand.reports import hands
from tests.sheets import in_process, save, sheet

TEI = {"t": "http://www.tei-c.org/ns/1.0"}
RNG = "{http://relaxng.org/ns/structure/1.0}"
HOSTILE = 'Anne & <b>"Bé"</b>\x07]]>'


def validate(document):
    """Elements that the document lacks are struck from the schema: that makes it no laxer, and quick to compile."""
    grammar = etree.fromstring(resources.files("schemas").joinpath("tei_all.rng").read_bytes())
    used = {etree.QName(element).localname for element in document.iter(etree.Element)}
    for element in grammar.findall(f"{RNG}define/{RNG}element[@name]"):
        if element.get("name") not in used:
            element.getparent().replace(element, etree.Element(f"{RNG}notAllowed"))
    etree.RelaxNG(grammar).assertValid(document)


@pytest.fixture
def book(location, tmp_path):
    """A book of seven leaves, the third blank; and loose scans, 9 to 12, of which 11 is in no hand."""
    blank = sheet(1).point(lambda _: 230)
    save(tmp_path / "book.tif", 1, 2, blank, 3, 4, 5, 6)
    for number in range(9, 13):
        save(tmp_path / "loose" / f"{number}.jpg", number)
    with in_process(location) as archive:
        archive.ingest([tmp_path / "book.tif", tmp_path / "loose"], adapt=False)
        ann, inferred = {"writer": HOSTILE}, {"group": "g1", "group_name": HOSTILE}
        leaves = {1: ann, 2: ann, 4: ann, 5: inferred, 6: {"group": "g2", "label": "f. 3 v"}, 7: {"group": "g2"}}
        changes = {f"book.tif#page={number}": change for number, change in leaves.items()}
        changes |= {f"loose/{n}.jpg": ann | {"collection": "Wills"} for n in (9, 10, 12)}
        archive.store.update({archive.page(tmp_path / name)["id"]: change for name, change in changes.items()})
        yield archive


def tei_of(archive, **options):
    archive.export("hands", file := io.StringIO(), format="tei", **options)
    validate(document := etree.fromstring(file.getvalue().encode()))
    ids = document.xpath("//@xml:id")
    pointers = " ".join(document.xpath("//@facs | //@resp | //@ref | //@scribeRef")).split()
    assert len(ids) == len(set(ids))
    assert {pointer[1:] for pointer in pointers} <= set(ids)
    assert not document.xpath("//t:msIdentifier/*[1][self::t:idno]", namespaces=TEI)  # a Schematron rule of the TEI
    return document


def loci(element):
    return [(locus.get("from"), locus.get("to"), locus.get("resp")) for locus in element.iterfind(".//t:locus", TEI)]


def test_hands_keep_to_their_leaves_in_valid_tei_and_iiif(book, tmp_path, monkeypatch):
    document = tei_of(book)
    bound, loose = document.iterfind(".//t:handDesc", TEI)
    assert loci(bound[0]) == [("1", "2", "#catalogue"), ("4", "4", "#catalogue"), ("5", "5", "#samehand")]
    assert loci(bound[1]) == [("f._3_v", "7", "#samehand")]
    assert loci(loose) == [("9.jpg", "10.jpg", "#catalogue"), ("12.jpg", "12.jpg", "#catalogue")]
    assert [bound.get("hands"), bound[0].get("scope"), bound[1].get("scope")] == ["2", "major", "minor"]
    assert [loose.get("hands"), loose[0].get("scope")] == [None, None]
    assert bound[0].get("scribeRef") == loose[0].get("scribeRef")
    assert document.xpath("//t:person/t:persName/text()", namespaces=TEI) == [
        HOSTILE.replace("\x07", "\ufffd"),
        "Hand g2",
    ]
    assert len(loci(tei_of(book, where={"group": "g2"}))) == 1
    assert len(loci(tei_of(book, volume_of=tmp_path / "loose" / "11.jpg"))) == 2

    assert book.export("hands", tmp_path / "hands.json", base_url="https://library.example/iiif") == 9
    manifest = json.loads((tmp_path / "hands.json").read_text())
    assert len(Manifest(**manifest).structures) == 2
    for hand in manifest["structures"]:  # within a manifest, a faulty range would pass for a reference to one
        assert all(Range(**run).items for run in hand["items"])
    labels = {canvas["id"]: canvas["label"]["none"][0] for canvas in manifest["items"]}
    ann, other = (
        [[labels[each["id"]] for each in run["items"]] for run in hand["items"]] for hand in manifest["structures"]
    )
    assert [len(run) for run in ann] == [2, 1, 1, 2, 1]
    assert other == [["book.tif, f. 3 v", "book.tif, page 7"]]
    assert len(list((tmp_path / "hands-images").iterdir())) == 9

    monkeypatch.setattr(hands, "MAX_LEAVES", 3)
    assert len(loci(tei_of(book, where={"collection": "Wills"}))) == 3


def test_command_exports_a_shelfmarks_hands_in_each_format(samehand, archive, tmp_path):
    archive.store.update({page.id: {"shelfmark": "MS <1>", "volume": "MS <1>"} for page in archive.store.find(limit=6)})
    for name in ("hands.xml", "hands.xml", "hands.csv", "hands.csv", "hands.json"):
        asked = ("export", "hands", "--where", "shelfmark=MS <1>", "--archive", archive.location)
        assert (ran := samehand(*asked, "--output", tmp_path / name)).status == 0
    validate(document := etree.parse(tmp_path / "hands.xml"))
    assert document.findtext(".//t:idno[@type='shelfmark']", namespaces=TEI) == "MS <1>"
    assert archive.model_id in document.findtext(".//t:publicationStmt/t:p", namespaces=TEI)
    rows = csv.DictReader(io.StringIO((tmp_path / "hands.csv").read_text("utf-8-sig")))
    assert [(row["hand"], row["to"]) for row in rows] == [
        (f"Generated writer {n}", f"generated-00{n}-03.jpg") for n in (1, 2)
    ]
    assert "--base-url" in ran.err
    assert "data:" not in (manifest := (tmp_path / "hands.json").read_text())
    assert len(Manifest(**json.loads(manifest)).items) == 6
    with pytest.raises(UsageError, match="no hands to export"):
        archive.export("hands", tmp_path / "none.xml", where={"writer": "nobody"})
