"""ALTO and PAGE beside an image, and METS around both."""

import os

import numpy as np
import pytest

from samehand.sources.layouts import read_layouts
from samehand.sources.reading import list_pages, read_page
from tests.sources.pages import encoded, failure, only_scan, outcomes
from tests.sources.test_listing import fill, zipped, zipped_in

IMAGE = encoded(np.full((200, 400), 200, np.uint8))


def alto(image="1.png", width=4000, words="mon testament", doctype=""):
    return f"""<?xml version="1.0"?>{doctype}<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
    <Description><MeasurementUnit>mm10</MeasurementUnit>
    <sourceImageInformation><fileName>{image}</fileName></sourceImageInformation></Description>
    <Tags><OtherTag ID="stamp" LABEL="StampZone"/></Tags>
    <Layout><Page WIDTH="{width}" HEIGHT="2000"><PrintSpace>
    <TextBlock HPOS="0" VPOS="0" WIDTH="2000" HEIGHT="1000"><TextLine><String CONTENT="{words}"/></TextLine></TextBlock>
    <TextBlock TAGREFS="stamp" HPOS="3000" VPOS="1500" WIDTH="900" HEIGHT="400"/>
    </PrintSpace></Page></Layout></alto>""".encode()


PAGE = b"""<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">
<Page imageFilename="1.png" imageWidth="400" imageHeight="200">
<ReadingOrder><OrderedGroup><RegionRefIndexed index="0" regionRef="b"/><RegionRefIndexed index="1" regionRef="a"/>
</OrderedGroup></ReadingOrder>
<TextRegion id="a"><Coords points="0,50 200,50 200,100 0,100"/>
<TextEquiv><Unicode>testament</Unicode></TextEquiv></TextRegion>
<TextRegion id="b"><Coords points="0,0 200,0 200,50 0,50"/>
<TextLine><TextEquiv><Unicode>mon</Unicode></TextEquiv></TextLine></TextRegion></Page></PcGts>"""


def mets(groups, orders=(1,)):
    """`groups` maps each group's name to its pages' links."""
    sections = "".join(
        f'<fileGrp USE="{use}">'
        + "".join(f'<file ID="{use}{n}"><FLocat x:href="{link}"/></file>' for n, link in enumerate(links))
        + "</fileGrp>"
        for use, links in groups.items()
    )
    pages = "".join(
        f'<div TYPE="page" ORDER="{order}" ORDERLABEL="{order}r">'
        + "".join(f'<fptr FILEID="{use}{n}"/>' for use in groups)
        + "</div>"
        for n, order in enumerate(orders)
    )
    return (
        '<mets xmlns="http://www.loc.gov/METS/" xmlns:x="http://www.w3.org/1999/xlink">'
        f'<fileSec>{sections}</fileSec><structMap TYPE="PHYSICAL"><div>{pages}</div></structMap></mets>'
    ).encode()


def assert_laid_out(scan):
    assert scan.text.split() == ["mon", "testament"]
    assert scan.mask[:100, :200].all() and not scan.mask[106:].any() and not scan.mask[:, 206:].any()


@pytest.mark.parametrize("layout", [alto(), PAGE], ids=["alto", "page"])
@pytest.mark.parametrize(
    ("image", "place"),
    [
        ("1.png", "1.xml"),
        ("1.png", "1.png.xml"),
        ("1.png", "1.alto.xml"),
        ("1.png", "page/1.xml"),
        ("images/1.png", "alto/1.xml"),
    ],
)
def test_layout_is_found_where_tools_export_it(layout, image, place, tmp_path):
    fill(tmp_path, {f"book/{image}": IMAGE, f"book/{place}": layout})
    fill(tmp_path, {"book.zip": zipped({image: IMAGE, place: layout})})
    for given in ("book", f"book/{image}", f"book/{place}", "book.zip", f"book.zip/{image}"):
        assert_laid_out(only_scan(tmp_path / given))
    assert list(list_pages([tmp_path / "book"])) == list(list_pages([tmp_path / "book" / image]))


def test_layout_under_another_name_finds_its_image(tmp_path):
    fill(tmp_path, {"folio.png": IMAGE, "text.xml": alto(r"C:\scans\folio.png")})
    assert_laid_out(only_scan(tmp_path))


def test_layout_of_another_crop_gives_its_text_but_no_mask(tmp_path):
    fill(tmp_path, {"1.png": IMAGE, "1.xml": alto(width=2000)})
    scan = only_scan(tmp_path)
    assert (scan.mask, scan.text) == (None, "mon testament")


def test_other_xml_beside_an_image_is_ignored_and_a_broken_layout_is_named(tmp_path):
    fill(tmp_path, {"a/1.png": IMAGE, "a/1.xml": b"<mix><broken", "b/1.png": IMAGE, "b/1.xml": alto()[:300]})
    assert only_scan(tmp_path / "a").mask is None
    assert "its layout 1.xml: the XML is damaged" in failure(tmp_path / "b")


def test_xml_loads_no_entity_or_dtd(tmp_path, library):
    secret = library.put("/secret", b"secret")
    fill(tmp_path, {"secret.txt": b"secret", "a/1.png": IMAGE, "b/1.png": IMAGE})
    entities = f'<!DOCTYPE alto [<!ENTITY a SYSTEM "{tmp_path}/secret.txt"><!ENTITY b SYSTEM "{secret}">]>'
    fill(tmp_path, {"a/1.xml": alto("&a;&b;", doctype=entities)})
    fill(tmp_path, {"b/1.xml": alto(doctype=f'<!DOCTYPE alto SYSTEM "{secret}">')})
    assert "entities" in failure(tmp_path / "a")
    assert_laid_out(only_scan(tmp_path / "b"))
    assert not library.requests


def test_mets_gives_its_best_images_in_its_own_order_and_nothing_twice(tmp_path):
    groups = {use: [f"{use}/a b.png", f"{use}/c%20d.png"] for use in ("THUMBS", "DEFAULT", "MAX", "OCR-D-BIN")}
    contents = {f"{use}/{name}.png": IMAGE + b"\0" * (use == "MAX") for use in groups for name in ("a b", "c d")}
    groups |= {"MASTER": ["file:///tape/1.tif", "file:///tape/2.tif"], "FULLTEXT": ["text/x.xml", "text/y.xml"]}
    contents |= {"mets.xml": mets(groups, orders=(10, 9)), "text/x.xml": alto("gone"), "text/y.xml": PAGE}
    fill(tmp_path / "book", contents)
    fill(tmp_path, {"book.zip": zipped(contents)})
    for home in (tmp_path / "book", tmp_path / "book.zip"):
        pages = list(list_pages([home]))
        found = [(page.page, page.label, os.path.relpath(page.image, home).replace(os.sep, "/")) for page in pages]
        assert found == [(1, "9r", "MAX/c d.png"), (2, "10r", "MAX/a b.png")]
        assert {page.volume for page in pages} == {str(home / "mets.xml")}
        assert_laid_out(read_page(pages[1]))


def test_mets_page_changes_its_stamp_with_its_image(tmp_path):
    fill(tmp_path, {"mets.xml": mets({"MAX": ["1.png"]}), "1.png": IMAGE})
    [before] = list_pages([tmp_path])
    fill(tmp_path, {"1.png": IMAGE + b"\0"})
    assert next(list_pages([tmp_path])).stamp != before.stamp


def test_mets_from_a_server_or_a_zip_reads_no_local_file(tmp_path, library):
    fill(tmp_path, {"own.png": IMAGE})
    record = mets({"MAX": [(tmp_path / "own.png").as_uri()]})
    fill(
        tmp_path, {"a.zip": zipped({"mets.xml": record}), "b.zip": zipped({"mets.xml": mets({"MAX": ["../own.png"]})})}
    )
    assert "only to http" in failure(library.put("/mets.xml", record))
    assert "outside it" in failure(tmp_path / "a.zip")
    assert "outside it" in failure(tmp_path / "b.zip")


@pytest.mark.parametrize(
    ("name", "size", "lines"),
    [
        ("alto/01R_P1S3SS2P118_001.jpg", (982, 1500), 13),
        ("alto/btv1b52501692k_f9.jpg", (1235, 1833), 20),
        ("page/170025120000003,0074.jpg", (2743, 3965), 44),
        ("page/PH 1858-1.jpg", (3072, 4608), 22),
        ("mets/local", (1457, 2084), 31),
    ],
)
def test_example_page_has_its_regions_and_lines(name, size, lines, examples):
    scan = only_scan(examples / name)
    assert (scan.mask.shape[::-1], len(scan.text.splitlines())) == (size, lines)
    assert 0.15 < scan.mask.mean() < 0.8


@pytest.mark.parametrize(
    ("name", "size", "blocks", "lines"),
    [
        ("alto/v2-inch1200.xml", (20124, 29124), 12, 279),
        ("alto/v3-mm10.xml", (3170, 4890), 31, 360),
        ("page/0023_DTL_3262558-0023.xml", (2586, 3775), 3, 84),
    ],
)
def test_example_layout_without_an_image_is_read_and_asks_for_it(name, size, blocks, lines, examples):
    with open(examples / name, "rb") as file:
        [layout] = read_layouts(file)
    assert ((layout.width, layout.height), len(layout.regions), len(layout.lines)) == (size, blocks + lines, lines)
    assert "was not found" in failure(examples / name)


def test_example_letter_is_read_from_its_library_and_not_from_its_file_server(examples, library, tmp_path):
    url = library.put_example("/letter.xml", examples / "mets" / "sbb-letter.xml")
    fill(tmp_path, {"letter.xml": library.documents["/letter.xml"]})
    for given in (url, tmp_path / "letter.xml"):
        pages = list(list_pages([given]))
        assert [page.page for page in pages] == [1, 2, 3]
        assert all(page.image.startswith(library.url) and "/800/" in page.image for page in pages)
        library.put(pages[0].image.removeprefix(library.url), IMAGE)
        assert read_page(pages[0]).width == 400
    described = {name: pages[0].metadata[name] for name in ("title", "shelfmark", "date")}
    assert described == {
        "title": "Brief an B. Schott's Söhne : 30.07.1825",
        "shelfmark": "55 Nachl 100/B,25431",
        "date": "1825-07-30",
    }


def test_example_with_six_groups_picks_the_masters_and_names_each_missing_one(examples):
    reasons = [reason for _, reason in outcomes(examples / "mets" / "sbb-six-filegrps.xml")]
    assert len(reasons) == 4
    assert all("_MAX.tif: no such file" in reason for reason in reasons)


def test_example_of_three_volumes_leads_to_each(examples, library):
    url = library.put_example("/work.xml", examples / "mets" / "sbb-multivolume-no-pages.xml")
    volumes = [source for source, reason in outcomes(url) if "404" in reason]
    assert len(volumes) == 3
    library.put("/1.png", IMAGE)
    library.put(volumes[1].removeprefix(library.url), mets({"MAX": ["/1.png"]}))
    assert outcomes(url)[1][1].width == 400


def test_each_record_of_an_oai_answer_is_a_volume_and_the_answer_is_followed(library):
    def answer(token, *shelfmarks):
        records = "".join(
            f"<record><header><identifier>oai:{name}</identifier></header><metadata>"
            + mets({"MAX": [f"/{name}1.png", f"/{name}2.png"]}, orders=(1, 2))
            .decode()
            .replace("<fileSec>", f"<dmdSec><mods><location><shelfLocator>{name}</shelfLocator>{closing}<fileSec>")
            + "</metadata></record>"
            for name in shelfmarks
        )
        return f"<OAI-PMH><ListRecords>{records}<resumptionToken>{token}</resumptionToken></ListRecords></OAI-PMH>"

    closing = "</location></mods></dmdSec>"
    library.put("/oai?verb=ListRecords&resumptionToken=2", answer("", "c").encode())
    pages = list(list_pages([library.put("/oai?set=1", answer("2", "a", "b").encode())]))
    assert [(page.metadata["shelfmark"], page.image[-6:-4], page.page, page.pages) for page in pages] == [
        *[("a", "a1", 1, 4), ("a", "a2", 2, 4), ("b", "b1", 3, 4), ("b", "b2", 4, 4)],
        *[("c", "c1", 1, 2), ("c", "c2", 2, 2)],
    ]
    assert len({page.volume for page in pages}) == 3


@pytest.mark.parametrize(
    "files",
    [
        '<fileGrp><file ID="t" USE="thumbnail"><FLocat href="t.png"/></file>'
        '<file ID="m" USE="master"><FLocat href="m.png"/></file></fileGrp>',
        '<fileGrp><file ID="t"><FLocat href="t.png"/></file><file ID="m"><FLocat href="m.png"/></file></fileGrp>',
        '<file ID="m"><FLocat LOCREF="m.png"/></file><file ID="t" USE="thumbnail"><FLocat LOCREF="t.png"/></file>',
    ],
    ids=["use on the file", "no use", "METS 2"],
)
def test_master_is_chosen_however_the_files_are_grouped(files, tmp_path):
    pages = '<structMap><div><div TYPE="page"><fptr FILEID="t"/><fptr FILEID="m"/></div></div></structMap>'
    record = f"<mets><fileSec>{files}</fileSec>{pages}</mets>".encode()
    fill(tmp_path, {"mets.xml": record, "m.png": IMAGE, "t.png": encoded(np.zeros((2, 4), np.uint8))})
    assert only_scan(tmp_path).width == 400


def test_layout_in_millimetres_with_no_page_size_is_scaled_by_the_resolution(tmp_path):
    layout = (
        alto().replace(b'WIDTH="4000" HEIGHT="2000"', b"").replace(b'"2000"', b'"200"').replace(b'"1000"', b'"100"')
    )
    tagged = encoded(np.full((200, 400), 200, np.uint8), dpi=(254, 254))
    margins = b'<RightMargin HPOS="390" VPOS="0" WIDTH="10" HEIGHT="9"/>'
    margins += b'<BottomMargin HPOS="0" VPOS="190" WIDTH="9" HEIGHT="10"/><PrintSpace>'
    fill(tmp_path, {"a/1.png": tagged, "a/1.xml": layout, "b/1.png": IMAGE, "b/1.xml": layout})
    fill(tmp_path, {"c/1.png": IMAGE, "c/1.xml": layout.replace(b"<PrintSpace>", margins)})
    assert_laid_out(only_scan(tmp_path / "a"))
    assert "gives no page size" in failure(tmp_path / "b")
    assert_laid_out(only_scan(tmp_path / "c"))


@pytest.mark.parametrize("image", ["1.png", "file:///D:/export/1.png", "{server}/files/1.png"])
def test_mets_with_links_that_lead_elsewhere_finds_its_files_beside_it(image, tmp_path, library):
    record = mets({"IMG": [image.format(server=library.url)], "ALTO": ["alto/Get?id=ABC.xml"]})
    fill(tmp_path, {"mets.xml": record, "1.png": IMAGE, "alto/1.xml": alto()})
    assert_laid_out(only_scan(tmp_path))
    assert not library.requests


def test_mets_in_a_zip_tells_how_its_names_are_encoded(tmp_path):
    fill(tmp_path, {"box.zip": zipped_in("cp852", {"Łódź.png": IMAGE, "mets.xml": mets({"MAX": ["Łódź.png"]})})})
    assert only_scan(tmp_path).width == 400
