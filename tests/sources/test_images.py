"""One page, stored in every way that archives store it, gives the same pixels."""

import hashlib
import io
import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pypdfium2
import pytest
import pyvips
import tifffile
from PIL import Image, ImageOps

from samehand.errors import InputError
from samehand.sources import documents, images, limits, pdf, tiff
from samehand.sources.reading import PageSource, list_pages, open_query, picture, read_page
from tests.sources.pages import difference, encoded, failure, only_scan, outcomes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")


def rgb(grey):
    return np.dstack([grey] * 3)


def deep(pixels, bits):
    return pixels.astype(np.uint16) << (bits - 8)


def tiff_of(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def pdf_of(*pages, **options):
    first, *rest = map(Image.fromarray, pages)
    return encoded(first, "PDF", save_all=True, append_images=rest, **options)


def opencv(suffix, pixels, *options):
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def transparent(grey):
    return np.dstack([np.zeros_like(rgb(grey)), 255 - grey])


def pdf_with_soft_mask(grey):
    document, file, (height, width) = pypdfium2.PdfDocument.new(), io.BytesIO(), grey.shape
    image, sheet = pypdfium2.PdfImage.new(document), document.new_page(width, height)
    image.set_bitmap(pypdfium2.PdfBitmap.from_pil(Image.fromarray(transparent(grey))))
    image.set_matrix(pypdfium2.PdfMatrix().scale(width, height))
    sheet.insert_obj(image)
    sheet.gen_content()
    document.save(file)
    return file.getvalue()


def pyramid(grey):
    return pyvips.Image.new_from_array(grey).tiffsave_buffer(pyramid=True, tile=True, compression="lzw")


def oriented(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags.tobytes()


EXACT = {
    "png": encoded,
    "png with a wrong dpi": lambda g: encoded(g, dpi=(1, 9000)),
    "colour png": lambda g: encoded(rgb(g)),
    "palette png": lambda g: encoded(Image.fromarray(g).convert("P")),
    "ink on a transparent ground": lambda g: encoded(transparent(g)),
    "16-bit transparent png": lambda g: opencv(".png", transparent(g).astype(np.uint16) * 257),
    "transparent tiff": lambda g: encoded(transparent(g), "TIFF"),
    "gif": lambda g: encoded(g, "GIF"),
    "bmp": lambda g: encoded(g, "BMP"),
    "lossless webp": lambda g: encoded(g, "WEBP", lossless=True, method=0),
    "lzw tiff": lambda g: encoded(g, "TIFF", compression="tiff_lzw"),
    "bigtiff": lambda g: tiff_of(g, bigtiff=True),
    "big-endian bigtiff": lambda g: tiff_of(g, bigtiff=True, byteorder=">"),
    "min-is-white tiff": lambda g: tiff_of(255 - g, photometric="miniswhite"),
    "16-bit min-is-white tiff": lambda g: tiff_of(65535 - deep(g, 16), photometric="miniswhite"),
    "big-endian 16-bit tiff": lambda g: tiff_of(deep(g, 16), byteorder=">"),
    "planar 16-bit tiff": lambda g: tiff_of(deep(np.stack([g] * 3), 16), photometric="rgb", planarconfig="separate"),
    "float tiff": lambda g: tiff_of(g.astype(np.float32) / 255),
    "cmyk tiff": lambda g: encoded(Image.fromarray(rgb(g)).convert("CMYK"), "TIFF"),
    "12 bits in a grey png": lambda g: encoded(deep(g, 12)),
    "12 bits in a colour png": lambda g: opencv(".png", deep(rgb(g), 12)),
    "12 bits in a grey tiff": lambda g: tiff_of(deep(g, 12)),
    "12 bits in a colour tiff": lambda g: tiff_of(deep(rgb(g), 12), compression="zlib"),
    "12 bits in a grey jp2": lambda g: encoded(deep(g, 12), "JPEG2000"),
    "pyramid": pyramid,
    "jp2": lambda g: encoded(g, "JPEG2000"),
    "bare jpeg 2000 codestream": lambda g: encoded(g, "JPEG2000", no_jp2=True),
    "invalid orientation 0": lambda g: encoded(g, exif=oriented(0)),
    "invalid tiff orientation 0": lambda g: tiff_of(g, extratags=[(274, "H", 1, 0)]),
    "palette pdf": lambda g: encoded(Image.fromarray(g).convert("P"), "PDF", resolution=131),
}
LOSSY = {
    "jpeg": lambda g: encoded(g, "JPEG", quality=95),
    "progressive colour jpeg": lambda g: encoded(rgb(g), "JPEG", quality=95, progressive=True),
    "cmyk jpeg": lambda g: encoded(Image.fromarray(rgb(g)).convert("CMYK"), "JPEG", quality=95),
    "jpeg with broken exif": lambda g: encoded(g, "JPEG", quality=95, exif=b"Exif\0\0II*\0\xff\xff\xff\x7f"),
    "jpeg with bytes after its end": lambda g: encoded(g, "JPEG", quality=95) + b"\0" * 999,
    "phone jpeg with a second picture": lambda g: encoded(
        rgb(g), "MPO", quality=95, save_all=True, append_images=[Image.new("RGB", (9, 9))]
    ),
    "jpeg tiff": lambda g: encoded(rgb(g), "TIFF", compression="jpeg", quality=95),
    "lab tiff": lambda g: encoded(Image.merge("LAB", [Image.fromarray(g)] * 3), "TIFF"),
    "12 bits in a colour jp2": lambda g: opencv(".jp2", deep(rgb(g), 12)),
    "avif": lambda g: encoded(g, "AVIF", quality=95, speed=10),
    "pdf": lambda g: pdf_of(g, quality=95, resolution=300),
    "pdf that claims 72 dpi": lambda g: pdf_of(rgb(g), quality=95, resolution=72),
    "cmyk pdf": lambda g: encoded(Image.fromarray(rgb(g)).convert("CMYK"), "PDF", quality=95),
    "transparent pdf": pdf_with_soft_mask,
}


@pytest.mark.parametrize("way", [*EXACT, *LOSSY])
def test_page_reads_the_same_however_it_is_stored_and_named(way, grey, tmp_path):
    path = tmp_path / "wrongly named.jpg"
    path.write_bytes((EXACT | LOSSY)[way](grey))
    [page] = list_pages([tmp_path])
    scan = read_page(page)
    assert scan.grey.shape == grey.shape == (scan.height, scan.width)
    assert difference(scan.grey, grey) <= (0 if way in EXACT else 2)
    assert scan.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    assert picture(page, 200).width == 200


@pytest.mark.parametrize(
    "way", [*EXACT, "jpeg", "progressive colour jpeg", "cmyk jpeg", "jpeg tiff", "pdf", "cmyk pdf"]
)
def test_large_master_is_decoded_smaller_but_keeps_its_coordinates(way, grey, monkeypatch):
    monkeypatch.setattr(limits, "WORKING_PIXELS", grey.size // 10)
    monkeypatch.setattr(images, "STREAMED_PIXELS", 0)
    monkeypatch.setattr(tiff, "STREAMED_PIXELS", 0)
    scan = only_scan((EXACT | LOSSY)[way](grey))
    assert (scan.height, scan.width) == grey.shape
    assert scan.scale == pytest.approx(0.25, abs=0.002)
    gain = 2 if way == "12 bits in a grey jp2" else 1  # reduced wavelet levels overshoot into a 13th bit
    assert difference(grey, gain * cv2.resize(scan.grey, (45, 27), interpolation=cv2.INTER_AREA)) < 3.5


def test_half_a_colour_master_is_refused(grey, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WORKING_PIXELS", grey.size // 10)
    monkeypatch.setattr(images, "STREAMED_PIXELS", 0)
    data = encoded(rgb(grey))
    (tmp_path / "half.png").write_bytes(data[: len(data) // 2])
    assert "truncated" in failure(tmp_path)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("way", ["JPEG", "PNG", "TIFF", "WEBP", "deep TIFF"])
def test_orientation_tag_is_applied_once(way, orientation, grey):
    small = grey[:120, :200]
    if way == "deep TIFF":
        data = tiff_of(deep(small, 16), extratags=[(274, "H", 1, orientation)])
    else:
        data = encoded(small, way, exif=oriented(orientation), quality=98) if way != "TIFF" else None
        data = data or tiff_of(small, extratags=[(274, "H", 1, orientation)])
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(encoded(small, exif=oriented(orientation))))))
    scan = only_scan(data)
    assert scan.grey.shape == (scan.height, scan.width) == expected.shape
    assert difference(scan.grey, expected) < 1.5


def test_heic_is_turned_once():
    # Nothing installed here writes HEIC. This is the corner of a generated page, saved on its side by pillow-heif.
    scan = only_scan(Path(__file__).with_name("generated-sideways.heic"))
    assert (scan.width, scan.height) == (320, 160)
    assert scan.grey[:20].std() < scan.grey[-80:].std() / 3  # the margin is at the top


def test_white_ink_on_a_transparent_ground_is_not_lost(grey):
    ink = grey < 128
    scan = only_scan(encoded(np.dstack([np.full_like(rgb(grey), 255), ink * np.uint8(255)])))
    assert ((scan.grey > 128) == ink).all()


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PDF"])
def test_binary_page_is_black_on_white(format, grey):
    options = {"compression": "group4"} if format == "TIFF" else {}
    assert (only_scan(encoded(grey > 128, format, **options)).grey == (grey > 128) * 255).all()


@pytest.mark.parametrize("form", [lambda g: g, rgb, transparent, lambda g: g / 255, lambda g: deep(g, 12), np.int64])
def test_arrays_are_queries(form, grey):
    assert (only_scan(form(grey)).grey == grey).all()


@pytest.mark.parametrize("array", [np.zeros(9), np.zeros((0, 4)), np.zeros((3, 50, 50)), np.array([["a"]])])
def test_array_that_is_no_image_is_refused(array):
    with pytest.raises(InputError, match="shape"):
        only_scan(array)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3000, 2), (2000, 1500)])
def test_thumbnail_is_a_small_jpeg_of_any_page(shape, grey):
    thumbnail = only_scan(cv2.resize(grey, shape)).thumbnail()
    assert len(thumbnail) < 20_000
    assert max(Image.open(io.BytesIO(thumbnail), formats=["JPEG"]).size) <= 800


def test_replaced_file_is_not_shown_as_the_page_that_was_ingested(grey, tmp_path):
    (tmp_path / "1.png").write_bytes(encoded(grey))
    [page] = list_pages([tmp_path])
    ingested = read_page(page).fingerprint
    assert picture(page, 100, sha256=ingested).mode == "RGB"
    (tmp_path / "1.png").write_bytes(encoded(~grey))
    with pytest.raises(InputError, match="changed since"):
        picture(page, 100, sha256=ingested)


def test_tiff_of_pyramids_has_one_page_for_each(grey, tmp_path):
    with tifffile.TiffWriter(tmp_path / "book.tif") as book:
        book.write(grey[::8, ::8], subfiletype=1)  # a preview
        for page, flag in ((grey, 1), (255 - grey, 0)):
            book.write(page, tile=(64, 64))
            book.write(page[::2, ::2], tile=(64, 64), subfiletype=flag)
    first, second = list_pages([tmp_path])
    assert (second.page, second.volume) == (2, str(tmp_path / "book.tif"))
    for page, expected in ((second, 255 - grey), (second, 255 - grey), (first, grey)):
        assert (read_page(page).grey == expected).all()


@pytest.mark.parametrize("rotation", [90, 180, 270])
@pytest.mark.parametrize("binary", [False, True])
def test_pdf_page_is_turned_as_it_says(rotation, binary, grey):
    page = (grey > 128) * np.uint8(255) if binary else grey
    document, file = pypdfium2.PdfDocument(pdf_of(page > 0) if binary else pdf_of(page, quality=95)), io.BytesIO()
    document[0].set_rotation(rotation)
    document.save(file)
    assert difference(only_scan(file.getvalue()).grey, np.rot90(page, -rotation // 90)) < 2


def test_scan_placed_on_a_larger_pdf_page_keeps_its_resolution(grey):
    source, document, file = (
        pypdfium2.PdfDocument(pdf_of(grey, resolution=72)),
        pypdfium2.PdfDocument.new(),
        io.BytesIO(),
    )
    form = source.page_as_xobject(0, document).as_pageobject()
    form.transform(pypdfium2.PdfMatrix().scale(0.25, 0.25).translate(50, 100))
    sheet = document.new_page(400, 500)
    sheet.insert_obj(form)
    sheet.gen_content()
    document.save(file)
    scan = only_scan(file.getvalue())
    assert (scan.width, scan.height) == (1600, 2000)
    assert difference(scan.grey[1600 - grey.shape[0] : 1600, 200 : 200 + grey.shape[1]], grey) < 4


def test_long_pdf_is_opened_once_and_its_pages_differ(tmp_path, monkeypatch):
    (tmp_path / "book.pdf").write_bytes(pdf_of(*(np.eye(40, dtype=np.uint8) * n for n in range(150, 250))))
    pages = [PageSource.from_json(json.loads(json.dumps(page.to_json()))) for page in list_pages([tmp_path])]
    opened, open_pdf = [], pdf._open
    monkeypatch.setattr(pdf, "_open", lambda stream: opened.append(1) or open_pdf(stream))
    documents.close_kept()
    with ThreadPoolExecutor(4) as threads:
        scans = list(threads.map(read_page, pages))
    assert len(opened) == 1
    assert len({scan.sha256 for scan in scans}) == 1
    assert len({scan.fingerprint for scan in scans}) == 100


def test_one_page_of_a_long_file_is_a_query(grey, tmp_path):
    (tmp_path / "book.pdf").write_bytes(pdf_of(grey, grey[:100], grey))
    [(number, scan)] = open_query(f"{tmp_path}/book.pdf#page=2")
    assert (number, scan.height) == (2, 100)
    assert scan.fingerprint == list(open_query((tmp_path / "book.pdf").read_bytes()))[1][1].fingerprint
    with pytest.raises(InputError, match="no page 4"):
        only_scan(f"{tmp_path}/book.pdf#page=4")


@pytest.mark.parametrize("way", [*EXACT, *LOSSY])
def test_half_a_file_is_never_a_page(way, grey, tmp_path):
    data = (EXACT | LOSSY)[way](grey)
    (tmp_path / "half").write_bytes(data[: len(data) // 2])
    assert "truncated" in failure(tmp_path)


@pytest.mark.parametrize("ending", [b"\xff\xd9", b"\0" * 200_000], ids=["closed", "zero-filled"])
def test_half_a_jpeg_that_looks_whole_is_refused(ending, grey, tmp_path):
    data = encoded(rgb(grey), "JPEG")
    (tmp_path / "half.jpg").write_bytes(data[: len(data) // 2] + ending)
    assert "truncated" in failure(tmp_path)


def test_jpeg_that_really_ends_in_mid_grey_is_read(grey):
    assert only_scan(encoded(np.vstack([grey, np.full_like(grey, 128)]), "JPEG")).height == 2 * grey.shape[0]


def test_cut_tiff_keeps_its_whole_pages_and_reports_the_loss(grey, tmp_path):
    pages = [Image.fromarray(grey)] * 3
    data = encoded(grey, "TIFF", save_all=True, append_images=pages, compression="tiff_lzw")
    (tmp_path / "book.tif").write_bytes(data[: len(data) * 5 // 8])
    first, second, third = (outcome for _, outcome in outcomes(tmp_path))
    assert (first.grey == grey).all() and (second.grey == grey).all()
    assert "truncated" in third


def test_damaged_bytes_give_a_page_or_a_named_error_and_nothing_else(grey):
    random, refused = np.random.default_rng(0), 0
    for way in ("png", "gif", "lzw tiff", "12 bits in a colour tiff", "jp2", "jpeg", "lossless webp", "pdf"):
        sound = np.frombuffer((EXACT | LOSSY)[way](grey[:64, :64].copy()), np.uint8)
        for _ in range(15):
            data = sound.copy()
            data[random.integers(0, len(data), 4)] = random.integers(0, 256, 4)
            try:
                assert all(scan.grey.dtype == np.uint8 for _, scan in open_query(data.tobytes()))
            except InputError as error:
                refused += str(error).startswith("the image given as bytes: ")
    assert refused > 20


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("rgb-16bit.jp2", [(64, 56)]),
        ("pyramid-tiled-16bit.tif", [(64, 56)]),
        ("alpha.png", [(162, 150)]),
        ("exif-rotated.jpg", [(56, 64)]),
        ("exif-orientation-6.jpg", [(128, 128)]),
        ("scan-jpeg.pdf", [(800, 981)]),
    ],
)
def test_example_has_its_size(name, sizes, examples):
    assert [scan.grey.shape[::-1] for _, scan in open_query(examples / "images" / name)] == sizes


@pytest.mark.parametrize(
    ("name", "pages", "size"),
    [
        ("multipage-g4.tif", 9, (1694, 2170)),
        ("g4-min-is-white.tif", 1, (2548, 3296)),
        ("cmyk.jpg", 1, (640, 682)),
        ("scan-ccitt.pdf", 1, (2550, 3300)),
        ("scan-jbig2.pdf", 1, (2550, 3300)),
        ("scan-rotate-key.pdf", 1, (2550, 3300)),
        ("scan-four-orientations.pdf", 4, (2550, 3300)),
    ],
)
def test_example_is_dark_on_white_at_its_own_resolution(name, pages, size, examples):
    scans = [scan for _, scan in open_query(examples / "images" / name)]
    assert (len(scans), scans[0].grey.shape[::-1]) == (pages, size)
    assert all(scan.grey.mean() > 220 and scan.grey.min() < 30 for scan in scans)


@pytest.mark.parametrize("name", ["gray-16bit.tif", "gray-16bit.jp2"])
def test_example_with_ten_bits_in_sixteen_keeps_its_tones(name, examples):
    grey = only_scan(examples / "images" / name).grey
    assert (grey.min(), grey.max()) == (291 // 4, 694 // 4)


def test_example_with_a_password_says_so(examples):
    assert "password" in failure(examples / "images" / "scan-encrypted.pdf")


def layered_pdf(images, width, height):
    """From (dictionary, data, [x, y, width, height] or None) for objects 5, 6 and so on."""
    drawn = [(n, box) for n, (_, _, box) in enumerate(images, 5) if box]
    content = b"".join(b"q %g 0 0 %g %g %g cm /I%d Do Q " % (*box[2:], *box[:2], n) for n, box in drawn)
    names = b"".join(b"/I%d %d 0 R" % (n, n) for n, _ in drawn)
    streams = [(b"", content), *((b"/Subtype/Image" + entries, data) for entries, data, _ in images)]
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 %g %g]/Contents 4 0 R" % (width, height)
        + b"/Resources<</XObject<<%b>>>>>>" % names,
        *(b"<<%b/Length %d>>stream\n%b\nendstream" % (entries, len(data), data) for entries, data in streams),
    ]
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF\n"


@pytest.mark.parametrize("way", ["mask", "soft mask", "mask and no ground", "strips", "short note"])
def test_layered_pdf_is_read_at_the_resolution_of_its_writing(way, grey):
    ink, whole = grey[:480, :900] < 128, [0, 0, 225, 120]

    def coarse(tone, more=b""):
        noisy = np.random.default_rng(0).integers(tone, tone + 9, (120, 225), np.uint8)
        entries = b"/Width 225/Height 120/ColorSpace/DeviceGray/BitsPerComponent 8/Filter/DCTDecode"
        return entries + more, encoded(noisy, "JPEG"), whole

    def stencil(bits, box=None, kind=b"/ImageMask true"):
        entries = b"/Height %d/Width %d/BitsPerComponent 1/Filter/FlateDecode" % bits.shape
        return entries + kind, zlib.compress(np.packbits(~bits, axis=1).tobytes()), box

    strips = [stencil(ink[top : top + 60], [0, 105 - top / 4, 225, 15]) for top in range(0, 480, 60)]
    busiest = int(ink.reshape(8, -1).sum(axis=1).argmax())
    layers = {
        "mask": [stencil(ink), coarse(230), coarse(20, b"/Mask 5 0 R")],
        "soft mask": [stencil(~ink, kind=b"/ColorSpace/DeviceGray"), coarse(230), coarse(20, b"/SMask 5 0 R")],
        "mask and no ground": [stencil(ink), coarse(20, b"/Mask 5 0 R")],
        "strips": [coarse(230), *strips],
        "short note": [coarse(230), strips[busiest]],
    }
    rows = slice(60 * busiest, 60 * busiest + 60) if way == "short note" else slice(None)
    scan = only_scan(layered_pdf(layers[way], 225, 120))
    assert scan.grey.shape == ink.shape
    assert ((scan.grey < 128) == ink)[rows].all()


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("format", ["TIFF", "PNG", "JPEG"])
def test_fax_gets_square_pixels(format, orientation, grey):
    stored = np.rot90(grey) if orientation == 6 else grey
    squashed = cv2.resize(stored, None, fx=1, fy=98 / 204, interpolation=cv2.INTER_AREA)
    if format == "TIFF":
        data = tiff_of(squashed, resolution=(204, 98), extratags=[(274, "H", 1, orientation)])
    else:
        data = encoded(squashed, format, dpi=(204, 98), exif=oriented(orientation))
    scan = only_scan(data)
    assert scan.grey.shape == (scan.height, scan.width) == pytest.approx(grey.shape, abs=1)
    assert difference(scan.grey, grey) < 5


def below_its_preview(pixels, **options):
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(pixels[::8, ::8], subfiletype=1, subifds=2)
        writer.write(pixels[::4, ::4], subfiletype=1)
        writer.write(pixels, **options)
    return file.getvalue()


def test_full_image_is_read_and_not_the_preview_before_it(grey):
    assert (only_scan(below_its_preview(grey, compression="zlib")).grey == grey).all()


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (below_its_preview(np.ones((64, 64), np.uint16), photometric="cfa"), "camera RAW"),
        (b"II*\0\x10\0\0\0CR\2\0", "camera RAW"),
        (b"\0\0\0\x18ftypcrx ", "camera RAW"),
        (b"FUJIFILMCCD-RAW 0201", "camera RAW"),
        (b"AT&TFORM\0\0\0\0DJVM", "DjVu file. Convert it first (ddjvu"),
        (b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL"),
        (b"7z\xbc\xaf\x27\x1c", "Unpack it"),
    ],
    ids=range(7),
)
def test_kind_that_is_not_read_is_named_under_any_name(data, named, tmp_path):
    (tmp_path / "scan.bin").write_bytes(data)
    assert named in failure(tmp_path)


@pytest.mark.parametrize("side", range(97, 105))
def test_jpeg_2000_of_any_size_is_decoded_at_a_reduced_level(side, grey):
    image = images.ReducedJpeg2000(io.BytesIO(encoded(grey[:side, :side], "JPEG2000")), 8)
    assert np.asarray(image).shape == (13, 13)


@pytest.mark.parametrize("directories_last", [False, True])
def test_tiff_cut_anywhere_is_reported_every_time_and_lists_only_whole_pages(directories_last, tmp_path):
    page = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)
    if directories_last:
        data = encoded(page, "TIFF", save_all=True, append_images=[Image.fromarray(page)] * 3, compression="tiff_lzw")
    else:
        data = tiff_of(np.stack([page] * 4), photometric="minisblack", compression="zlib")
    counts = set()
    for length in range(9, len(data) - 200, 131):
        (tmp_path / "book.tif").write_bytes(data[:length].ljust(len(data), b"\0"))  # its space was set aside first
        assert "truncated" in outcomes(tmp_path)[-1][1], length
        (tmp_path / "book.tif").write_bytes(data[:length])
        *pages, loss = listed = list(list_pages([tmp_path]))
        assert (loss.source, loss.page, "truncated" in loss.reason) == (str(tmp_path / "book.tif"), None, True), length
        assert all((read_page(each).grey == page).all() for each in pages), length
        assert list(list_pages([tmp_path], known={each.source: each.stamp for each in pages}.get)) == listed
        counts.add(len(pages))
    assert counts == {0, 1, 2, 3}


def test_pdf_cut_in_a_later_revision_does_not_pass_for_the_earlier_one(grey, tmp_path):
    (path := tmp_path / "book.pdf").write_bytes(first := pdf_of(grey[:50]))
    Image.fromarray(grey).save(path, append=True)
    whole = path.read_bytes()
    assert len(list(list_pages([path]))) == 2
    for more in (100, 3000, 9000):
        path.write_bytes(whole[: len(first) + more])
        assert "truncated" in failure(path)
