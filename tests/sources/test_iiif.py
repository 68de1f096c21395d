"""Manifests, collections and image servers, on a local server that holds to what each info.json says."""

import json
from itertools import islice
from urllib.parse import quote

import cv2
import numpy as np
import pytest

from samehand.catalogue.entries import entry_from
from samehand.errors import InputError
from samehand.sources import limits
from samehand.sources.reading import PageSource, Unreadable, list_pages, open_query, picture, read_page
from tests.sources.library import manifest
from tests.sources.pages import difference, encoded, failure, only_scan, outcomes
from tests.sources.test_listing import fill, zipped

V2, V3 = (f"http://iiif.io/api/image/{version}/context.json" for version in (2, 3))


def test_manifest_keeps_labels_metadata_and_links(library, grey):
    images = library.put_image("/a", grey), library.put("/b.png", encoded(grey))
    pairs = [("Shelfmark", "<p>MS <b>12</b> &amp; 13</p>"), ("Date", "c. 1450"), ("Author", "A"), ("Author", "B")]
    metadata = [{"label": {"en": [label]}, "value": {"none": [value]}} for label, value in pairs]
    url = library.put("/manifest", manifest(*images, metadata=metadata))
    pages = list(list_pages([url]))
    assert [(page.source, page.page, page.volume, page.label, page.link) for page in pages] == [
        (url, number, url, f"f. {number}r", f"{image}-canvas") for number, image in enumerate(images, 1)
    ]
    entry = entry_from(pages[0].metadata)
    assert (entry.shelfmark, entry.date_from.year, entry.writer) == ("MS 12 & 13", 1440, None)
    assert (entry.fields["author"], entry.fields["title"]) == ("A; B", "Letters")
    assert library.requests == ["/manifest"]
    for page in pages:
        sent = PageSource.from_json(json.loads(json.dumps(page.to_json())))
        assert sent == page
        assert difference(read_page(sent).grey, grey) < 2


def test_manifest_canvas_and_image_addresses_are_queries(library, grey, tmp_path):
    image = library.put_image("/a", grey)
    document = manifest(library.put_image("/other", grey[:99]), image)
    url = library.put("/manifest", document)
    (tmp_path / "saved").write_text(json.dumps(document))
    addresses = [
        image,
        f"{image}/info.json",
        f"{image}/full/max/0/default.jpg",
        library.put("/canvas", document["items"][1]),
        f"{url}#page=2",
        f"{url}#canvas={image}-canvas",
        f"{library.url}/viewer?manifest={quote(url, safe='')}&canvas={quote(image, safe='')}-canvas",
        str(tmp_path / "saved#page=2"),
    ]
    assert len({only_scan(address).sha256 for address in addresses}) == 1
    assert [number for number, _ in open_query(url)] == [1, 2]


@pytest.mark.parametrize("version", [V2, V3])
def test_tiles_are_assembled_in_their_places(version, library, grey):
    tiles = [{"width": 256, "height": 128, "scaleFactors": [4, 1, 2]}]
    url = library.put_image("/a", grey, {"@context": version, "profile": "level0", "tiles": tiles})
    [page] = list_pages([f"{url}/info.json"])
    assert difference(read_page(page).grey, grey) < 2
    assert difference(grey, np.asarray(picture(page, 200).convert("L"))) < 9


def test_limit_that_the_server_did_not_declare_is_got_round_with_tiles(library, grey):
    info = {"@context": V3, "profile": "level1", "tiles": [{"width": 512, "scaleFactors": [1]}]}
    url = library.put_image("/a", grey, info)
    library.images["/a"][0]["maxWidth"] = 512
    assert difference(only_scan(f"{url}/info.json").grey, grey) < 2


def test_service_that_is_not_there_falls_back_on_the_plain_image(library, grey):
    library.put("/a/full/max/0/default.jpg", encoded(grey))
    assert (only_scan(library.put("/manifest", manifest(f"{library.url}/a"))).grey == grey).all()


def test_bad_page_and_bad_member_are_reported_and_the_rest_are_read(library, grey):
    good = library.put_image("/a", grey)
    members = [library.put("/cut", b'{"type": "Manifest", '), f"{library.url}/gone", f"{library.url}/top"]
    members.append(library.put("/manifest", manifest(f"{library.url}/lost", good)))
    top = library.put("/top", {"type": "Collection", "items": [{"id": member} for member in members]})
    cut, gone, lost, read = (outcome for _, outcome in outcomes(top))
    assert ("truncated" in cut, "404" in gone, "/lost" in lost and "404" in lost) == (True, True, True)
    assert read.width == grey.shape[1]


def test_collections_nested_past_the_limit_are_refused(library):
    for depth in range(limits.MAX_LINK_DEPTH + 2):
        library.put(f"/{depth}", {"type": "Collection", "items": [{"id": f"{library.url}/{depth + 1}"}]})
    assert "nested past the limit" in failure(f"{library.url}/0")


def test_uploaded_bytes_are_never_followed_as_a_manifest(library, grey):
    with pytest.raises(InputError, match="not an image"):
        only_scan(json.dumps(manifest(library.put_image("/a", grey))).encode())
    assert not library.requests


@pytest.mark.parametrize(
    ("name", "count", "label", "title"),
    [
        ("v2-manifest-gallica", 849, "plat supérieur", "Vincent de Beauvais"),
        ("v2-manifest-bodleian", 149, "MS. 1407 fol. 1r", "Mushaf"),
        ("v2-manifest-e-codices", 210, "bindingA", "MsMurF 3"),
        ("v2-manifest-villanova-letter", 2, "Front", "1882"),
        ("v2-manifest-choice", 19, None, ""),
        ("v3-manifest-yale", 170, "[Front cover]", "Canterbury"),
        ("v3-manifest-riksarkivet", 1, "Image 1", "Helsingfors"),
        ("v3-manifest-choice", 1, None, ""),
        ("v3-manifest-language-maps", 1, None, "Whistler's Mother"),
    ],
)
def test_example_manifest_gives_its_canvases(name, count, label, title, examples, library, grey):
    pages = list(list_pages([library.put_example("/manifest", examples / "iiif" / f"{name}.json")]))
    assert [page.page for page in pages if isinstance(page, PageSource)] == list(range(1, count + 1))
    assert len({page.service for page in pages}) == count
    assert label in (None, pages[0].label) and title in pages[0].metadata["title"]
    library.put_image(pages[0].service, grey)
    assert difference(read_page(pages[0]).grey, grey) < 2


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("v2-manifest-gallica", (1300, 1400)),
        ("v2-manifest-e-codices", (1508, 1508)),
        ("v3-manifest-yale", (1460, 1490)),
    ],
)
def test_example_manifest_dates_its_pages(name, years, examples):
    entry = entry_from(next(list_pages([examples / "iiif" / f"{name}.json"])).metadata)
    assert (entry.date_from.year, entry.date_to.year) == years


def test_example_choices_give_their_default(examples):
    assert next(list_pages([examples / "iiif" / "v2-manifest-choice.json"])).service.endswith("_VIS")
    assert next(list_pages([examples / "iiif" / "v3-manifest-choice.json"])).service.endswith("natural")


def test_example_without_images_says_so(examples):
    assert "no page images" in failure(examples / "iiif" / "v3-manifest-video.json")
    pages = list(list_pages([examples / "iiif" / "v3-manifest-missing-image.json"]))
    assert [isinstance(page, Unreadable) for page in pages] == [False, True, False, False]
    assert (pages[1].page, pages[2].page) == (2, 3) and "f. 1v — MISSING" in pages[1].reason


def test_example_collections_lead_to_their_members(examples, library):
    assert len(outcomes(library.put_example("/german", examples / "iiif" / "v2-collection-biblissima.json"))) == 12
    url = library.put_example("/top", examples / "iiif" / "v3-collection.json")
    for number, member in enumerate(json.loads(library.documents["/top"])["items"], 1):
        path = member["id"].removeprefix(library.url)
        library.put_example(path, examples / "iiif" / f"v3-collection-member-{number}.json")
    assert [page.metadata["title"] for page in list_pages([url])] == ["The Gulf Stream", "Northeaster"]


def test_example_paged_collection_is_followed_lazily_to_its_end(examples, library):
    url = library.put_example("/top", examples / "iiif" / "v2-collection-paged.json")
    first = json.loads(library.documents["/top"])["first"].removeprefix(library.url)
    paths = [first, *(f"/part{number}" for number in range(1, 30))]
    for number, path in enumerate(paths):
        member = library.put(f"/manifest{number}", manifest(f"{library.url}/a", label=str(number)))
        following = library.url + paths[(number + 1) % len(paths)]  # the last leads back to the first
        library.put(path, {"@type": "sc:Collection", "manifests": [{"@id": member}], "next": following})
    assert len(list(islice(list_pages([url]), 2))) == 2
    assert len(library.requests) == 5
    assert [page.metadata["title"] for page in list_pages([url])] == [str(number) for number in range(30)]


@pytest.mark.parametrize(
    ("name", "tiled"),
    [
        ("v1-gallica", False),
        ("v2-level0", True),
        ("v2-maxwidth", False),
        ("v2-maxarea", True),
        ("v3-level0", False),
        ("v3-level1", False),
    ],
)
def test_example_server_gives_a_useful_size_and_refuses_nothing(name, tiled, examples, library, grey):
    info = json.loads((examples / "iiif" / f"info-{name}.json").read_bytes())
    smooth = cv2.GaussianBlur(grey, (0, 0), 3)
    scan = only_scan(library.put_image("/a", smooth, info) + "/info.json")
    assert (scan.width, scan.height) == (info["width"], info["height"])
    assert min(4e6, info["width"] * info["height"]) <= scan.grey.size <= 17e6
    assert difference(scan.grey, smooth) < 2
    assert not library.refused
    assert (len(library.requests) > 3) == tiled and len(library.requests) < 100


def painting(document, number=0):
    return document["items"][number]["items"][0]["items"][0]


@pytest.mark.parametrize(
    ("selector", "part"),
    [
        ({"type": "ImageApiSelector", "region": "450,0,450,300"}, lambda g: g[:300, 450:900]),
        ({"@type": "iiif:ImageApiSelector", "region": "pct:0,0,50,100"}, lambda g: g[:, :450]),
        ({"type": "ImageApiSelector", "rotation": "90"}, lambda g: np.rot90(g, -1)),
        ({"type": "ImageApiSelector", "region": "0,0,450,300", "rotation": "!180"}, lambda g: g[299::-1, :450]),
        ({"type": "FragmentSelector", "value": "xywh=pixel:450,0,999,300"}, lambda g: g[:300, 450:]),
    ],
)
def test_canvas_is_the_part_of_its_image_that_it_selects(selector, part, library, grey):
    document = manifest(*[library.put_image("/a", grey)] * 2)
    painting(document)["body"] = {
        "type": "SpecificResource",
        "source": painting(document)["body"],
        "selector": selector,
    }
    selected, whole = list_pages([library.put("/manifest", document)])
    scan = read_page(PageSource.from_json(selected.to_json()))
    assert scan.grey.shape == (scan.height, scan.width) == part(grey).shape
    assert difference(scan.grey, part(grey)) < 2
    assert scan.fingerprint != read_page(whole).fingerprint and selected.stamp != whole.stamp
    shown = picture(selected, 100)
    assert shown.width / shown.height == pytest.approx(scan.width / scan.height, rel=0.03)


def test_region_in_an_images_own_address_is_kept(library, grey):
    document = manifest(image := library.put_image("/a", grey))
    painting(document)["body"]["id"] = f"{image}/450,0,450,300/max/0/default.jpg"
    assert difference(only_scan(library.put("/manifest", document)).grey, grey[:300, 450:900]) < 2


def test_referenced_annotation_page_is_fetched(library, grey):
    document = manifest(*[library.put_image("/a", grey)] * 2)
    library.put("/page0", document["items"][0]["items"][0])
    for number, canvas in enumerate(document["items"]):
        canvas["items"] = [{"id": f"{library.url}/page{number}", "type": "AnnotationPage"}]
    (_, scan), (_, reason) = outcomes(library.put("/manifest", document))
    assert difference(scan.grey, grey) < 2 and "404" in reason


@pytest.mark.parametrize("answer", ["small", 403, 500])
@pytest.mark.parametrize(
    ("offer", "width"),
    [
        ({"tiles": [{"width": 512, "scaleFactors": [1]}]}, 900),
        ({"sizes": [{"width": 90, "height": 48}, {"width": 480, "height": 256}]}, 480),
    ],
    ids=["tiles", "sizes"],
)
def test_server_that_shrinks_or_refuses_the_large_size_gives_what_it_offers(answer, offer, width, library, grey):
    page = grey[:480, :900]
    url = library.put_image("/a", page, {"@context": V3, "profile": "level1", **offer})
    library.put(
        "/a/full/max/0/default.jpg", encoded(page[::9, ::9]) if answer == "small" else lambda: (answer, {}, b"")
    )
    scan = only_scan(f"{url}/info.json")
    assert (scan.width, scan.grey.shape[1]) == (900, width)
    assert difference(page, scan.grey) < 4


@pytest.mark.parametrize(
    ("links", "saved"),
    [
        (["a.png", "b.png"], ["a.png", "b.png"]),
        (["{server}/x/a.png", "{server}/x/b.png"], ["images/a.png", "images/b.png"]),
        (["{server}/iiif/ms%2Fa", "{server}/iiif/ms%2Fb"], ["a.png", "b.png"]),
        (["{server}/iiif/a", "{server}/iiif/b"], ["f. 1r.png", "f. 2r.png"]),
        (["{server}/iiif/a", "{server}/iiif/b"], ["0001.png", "0002.png"]),
    ],
)
def test_manifest_beside_its_images_gives_each_once_from_the_disk(links, saved, library, grey, tmp_path):
    document = manifest(*(link.format(server=library.url) for link in links))
    contents = {name: encoded(grey[:50, : 60 + n]) for n, name in enumerate(saved)}
    contents["manifest.json"] = json.dumps(document).encode()
    fill(tmp_path / "book", contents)
    fill(tmp_path, {"book.zip": zipped(contents)})
    for home in (tmp_path / "book", tmp_path / "book.zip"):
        assert [(page.label, read_page(page).width) for page in list_pages([home])] == [("f. 1r", 60), ("f. 2r", 61)]
    assert not library.requests


def test_numbered_images_among_several_manifests_are_given_to_none(library, grey, tmp_path):
    fill(tmp_path, {f"{ms}.json": json.dumps(manifest(f"{library.url}/{ms}/1.png")).encode() for ms in "ab"})
    fill(tmp_path, {"1.png": encoded(grey[:50])})
    expected = [f"{library.url}/a/1.png", f"{library.url}/b/1.png", str(tmp_path / "1.png")]
    assert [page.location for page in list_pages([tmp_path])] == expected


@pytest.mark.parametrize(
    "terms",
    [
        {
            "homepage": [{"id": "https://library.example/ms", "format": "text/html"}],
            "requiredStatement": {"label": {"en": ["Attribution"]}, "value": {"en": ["<b>By</b> the Library"]}},
        },
        {
            "related": [
                {"@id": "https://library.example/ms.pdf", "format": "application/pdf"},
                "https://library.example/ms",
            ],
            "attribution": "By the Library",
        },
    ],
    ids=["3", "2"],
)
def test_page_keeps_the_librarys_home_page_and_statement(terms, library):
    url = library.put("/manifest", manifest(f"{library.url}/a", f"{library.url}/b", **terms))
    [page] = list_pages([f"{url}#canvas={library.url}/b-canvas"])
    assert (page.page, page.link, page.metadata["credit"]) == (2, "https://library.example/ms", "By the Library")


@pytest.mark.parametrize(("ending", "cause"), [("idle", "nothing new"), ("busy", "30 collections"), ("cut", "404")])
def test_collection_whose_paging_breaks_off_or_never_ends_is_reported(ending, cause, library, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLLECTIONS", 30)
    for number in range(3 if ending == "cut" else 99):
        member = library.put(f"/m{number if ending == 'busy' else 0}", manifest(f"{library.url}/a"))
        library.put(f"/{number}", {"type": "Collection", "items": [member], "next": f"{library.url}/{number + 1}"})
    *pages, loss = list_pages([f"{library.url}/0"])
    assert len(pages) == (30 if ending == "busy" else 1)
    assert (loss.source, loss.page, cause in loss.reason) == (f"{library.url}/0", None, True)


def test_page_source_stored_without_the_later_fields_loads():
    stored = {"source": "m", "page": 2, "volume": "m", "stamp": "s", "link": "c", "service": "i", "trusted": ["*"]}
    assert PageSource.from_json(stored).to_json() == stored | {"pages": 1, "trusted": ("*",)}
