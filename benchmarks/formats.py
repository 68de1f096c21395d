"""Reading a page in each format, against that format's decoder alone; and long files and long catalogues."""

import io
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pypdfium2
from PIL import Image

from benchmarks.figures import Figure, cpu_seconds, set_pages
from samehand.catalogue.entries import read_catalogue
from samehand.sources.reading import PageSource, list_pages, read_page

# Ours also opens the file, hashes it, checks it and gives a grey array.
MAX_RATIO = 1.5


def pillow_alone(data: bytes) -> None:
    image = Image.open(io.BytesIO(data))
    image.draft("L", image.size)
    image.load()


def opencv_alone(data: bytes) -> None:
    cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)


def pdfium_alone(data: bytes) -> None:
    with pypdfium2.PdfDocument(data) as document:
        next(document[0].get_objects()).get_bitmap()


def zipfile_alone(data: bytes) -> None:
    pillow_alone(zipfile.ZipFile(io.BytesIO(data)).read("page.jpg"))


def stored(page: Image.Image) -> dict[str, tuple[bytes, Callable[[bytes], None]]]:
    """The page in each format, with the plain decoder of that format."""

    def saved(image: Image.Image, format: str, **options: object) -> bytes:
        image.save(file := io.BytesIO(), format, **options)
        return file.getvalue()

    binary, jpeg = page.convert("L").convert("1", dither=Image.Dither.NONE), saved(page, "JPEG", quality=85)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("page.jpg", jpeg)
    return {
        "JPEG": (jpeg, pillow_alone),
        "PNG, colour": (saved(page, "PNG"), pillow_alone),
        "PNG, binary": (saved(binary, "PNG"), pillow_alone),
        "TIFF, LZW": (saved(page, "TIFF", compression="tiff_lzw"), pillow_alone),
        "TIFF, G4": (saved(binary, "TIFF", compression="group4"), pillow_alone),
        "TIFF, 16-bit": (cv2.imencode(".tif", np.asarray(page).astype(np.uint16) << 4)[1].tobytes(), opencv_alone),
        "JPEG 2000": (saved(page, "JPEG2000", irreversible=True, quality_layers=[20]), pillow_alone),
        "WebP": (saved(page, "WEBP"), pillow_alone),
        "GIF": (saved(page.convert("L"), "GIF"), pillow_alone),
        "PDF of a JPEG": (saved(page, "PDF", quality=85), pdfium_alone),
        "PDF of a G4 image": (saved(binary, "PDF"), pdfium_alone),
        "ZIP of a JPEG": (packed.getvalue(), zipfile_alone),
    }


def long_pdf(folder: Path, pages: int) -> float:
    """CPU seconds a page, to list and read all of it."""
    leaf = Image.effect_noise((200, 300), 30)
    leaf.save(file := io.BytesIO(), "PDF")
    with pypdfium2.PdfDocument(file.getvalue()) as one, pypdfium2.PdfDocument.new() as book:
        for _ in range(pages):
            book.import_pages(one)
        book.save(path := folder / f"{pages}.pdf")
    return cpu_seconds(lambda: [read_page(page).width for page in list_pages([path])], 1) / pages


def long_catalogue(folder: Path, rows: int) -> float:
    """CPU seconds to read it and match it to as many pages."""
    pages = [PageSource(f"/scans/box {n // 250}/{n % 250:04}.jpg", 1, "", "") for n in range(rows)]
    lines = [f"box {n // 250}/{n % 250:04};Søren {n % 999};c. {1400 + n % 400}" for n in range(rows)]
    (path := folder / "catalogue.csv").write_text("\n".join(["File;Writer;Date", *lines]), encoding="cp1252")
    start = time.process_time()
    assert all(read_catalogue(path).match(pages).entries)
    return time.process_time() - start


def measure(quick: bool) -> list[Figure]:
    cv2.setNumThreads(1)
    repeats, figures = 3 if quick else 9, []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, (format, (data, decoder)) in enumerate(stored(Image.open(set_pages("historical")[0])).items()):
            (path := folder / str(number)).write_bytes(data)
            (page,) = list_pages([path])
            ours = cpu_seconds(lambda page=page: read_page(page), repeats)
            alone = cpu_seconds(lambda decoder=decoder, data=data: decoder(data), repeats)
            figures.append(Figure(f"{format}: reading a page", 1000 * ours, "ms"))
            figures.append(Figure(f"{format}: against its decoder alone", ours / alone, "×", MAX_RATIO))
        figures.append(Figure("thumbnail", 1000 * cpu_seconds(read_page(page).thumbnail, repeats), "ms"))
        pages, rows = (1000, 10_000) if quick else (5000, 100_000)
        growth = long_pdf(folder, pages) / long_pdf(folder, 100)
        figures.append(Figure(f"a page of a {pages:,}-page PDF against one of 100", growth, "×", MAX_RATIO))
        figures.append(Figure(f"reading and matching a catalogue of {rows:,} rows", long_catalogue(folder, rows), "s"))
    return figures
