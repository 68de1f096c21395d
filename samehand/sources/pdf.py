"""Scanned PDFs: each page at the resolution of the scan that it holds."""

import io
import math
import re
import threading
from collections import defaultdict
from contextlib import closing
from typing import IO, Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from samehand.sources import limits
from samehand.sources.images import decode_image
from samehand.sources.pdf_masks import MaskSizes, mask_sizes
from samehand.sources.pixels import Decoded, View, check_size, upright
from samehand.sources.refusal import Refusal

DRAWN_SCALE = 200 / 72  # pixels a point for a page that holds no scan, such as writing from a tablet
SCAN_SHARE = 0.05  # of the page: smaller images are logos and stamps, and do not set its resolution
MAX_LAYER_RATIO = 12  # of the finest layer's resolution to the ground's; encoders use 2 to 6
# PDFium keeps every stream that it has read until the document is closed.
REOPEN_AFTER_BYTES = 64 * limits.MB
MAX_INFLATED_BYTES = limits.GB  # PDFium draws whatever comes after this as black
ORIENTATION_OF_ROTATION = {0: 1, 90: 6, 180: 3, 270: 8}
TAIL_BYTES = 4096 + 16  # as far from the end as PDFium looks for the index

_pdfium_lock = threading.RLock()  # PDFium allows no two threads at once, even on different files


class Pdf:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._masks: MaskSizes | None = None
        self._bytes_read = 0
        with _pdfium_lock:
            self._document = _open(stream)
            self.pages = len(self._document)
        if self.pages > limits.MAX_PAGES:
            self.close()
            raise Refusal(f"the PDF has {self.pages:,} pages, past the limit of {limits.MAX_PAGES:,}. Split it.")

    def close(self) -> None:
        with _pdfium_lock:
            self._document.close()

    def decode(self, page: int, view: View) -> Decoded:
        if self._masks is None:
            self._masks = mask_sizes(self._stream)
        with _pdfium_lock:
            return self._decode(page, view, self._masks)

    def _decode(self, page: int, view: View, masks: MaskSizes) -> Decoded:
        if self._bytes_read > REOPEN_AFTER_BYTES:
            self._document.close()
            self._document, self._bytes_read = _open(self._stream), 0
        with closing(self._document[page - 1]) as sheet:
            objects = list(sheet.get_objects())
            images = []
            for image in (item for item in objects if item.type == raw.FPDF_PAGEOBJ_IMAGE):
                _check_image(image)
                (width, height), length = image.get_px_size(), raw.FPDFImageObj_GetImageDataRaw(image, None, 0)
                self._bytes_read += length
                images.append((image, masks.get((width, height, length)) or masks.get((width, height, 0))))
            decoded = None if any(mask for _, mask in images) else _embedded_jpeg(sheet, objects, view)
            decoded = decoded or _rendered(sheet, images, view)
            if not any(item.type == raw.FPDF_PAGEOBJ_TEXT for item in objects):
                return decoded
            with closing(sheet.get_textpage()) as layer:
                return Decoded(decoded.pixels, decoded.width, decoded.height, layer.get_text_bounded().strip())


def _open(stream: IO[bytes]) -> Any:
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - TAIL_BYTES))
    tail = stream.read()
    complete = b"%%EOF" in tail
    truncated = Refusal("the PDF is truncated. Copy or download it again.")
    # An object after the last index belongs to a cut revision. PDFium would show the one before, with fewer pages.
    if re.search(rb"\d\s+obj\b", re.split(rb"startxref|%%EOF", tail)[-1]):
        raise truncated
    try:
        document = pdfium.PdfDocument(stream)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Refusal(
                "the PDF is encrypted and password-protected. Remove the password (qpdf --decrypt) and try it again."
            ) from None
        raise (Refusal("the PDF is damaged or has no pages.") if complete else truncated) from None
    # PDFium would rebuild the index of a cut file and draw its lost pages as blank.
    if not complete and not raw.FPDF_DocumentHasValidCrossReferenceTable(document):
        document.close()
        raise truncated
    return document


def _check_image(image: Any) -> None:
    width, height = image.get_px_size()
    check_size(width, height)
    deflated = 4 * width * height > MAX_INFLATED_BYTES and image.get_filters()[-1:] == ["FlateDecode"]
    if deflated and width * height * image.get_metadata().bits_per_pixel / 8 > MAX_INFLATED_BYTES:
        raise Refusal("its scan unpacks past the limit of 1 GB for an image in a PDF. Extract it (pdfimages -all).")


def _embedded_jpeg(sheet: Any, objects: list[Any], view: View) -> Decoded | None:
    """The usual scanned page is one JPEG, edge to edge, perhaps under invisible text. It needs no drawing."""
    shown = [item for item in objects if not _invisible_text(item)]
    if len(shown) != 1 or shown[0].type != raw.FPDF_PAGEOBJ_IMAGE or shown[0].get_filters() != ["DCTDecode"]:
        return None
    image, matrix = shown[0], shown[0].get_matrix()
    width, height = image.get_px_size()
    fills_page = np.allclose(image.get_bounds(), sheet.get_bbox(), atol=max(sheet.get_size()) / 1000)
    if not fills_page or matrix.b or matrix.c or matrix.a <= 0 or matrix.d <= 0:
        return None
    if not math.isclose(matrix.a / width, matrix.d / height, rel_tol=0.01):
        return None
    if image.get_metadata().bits_per_pixel > 24:  # whether CMYK is stored inverted is said outside the JPEG
        return None
    decoded = decode_image(io.BytesIO(image.get_data()), view, tagged=False)
    if np.ptp(decoded.pixels[::8, ::8]) == 0:  # one colour: the picture may be in a mask whose size was not found
        return None
    return upright(decoded, ORIENTATION_OF_ROTATION[sheet.get_rotation()])


def _invisible_text(item: Any) -> bool:
    return bool(
        item.type == raw.FPDF_PAGEOBJ_TEXT
        and raw.FPDFTextObj_GetTextRenderMode(item) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    )


def _rendered(sheet: Any, images: list[tuple[Any, tuple[int, int] | None]], view: View) -> Decoded:
    scale = _scan_scale(sheet, images)
    width, height = (max(1, round(points * scale)) for points in sheet.get_size())
    factor = view.reduction(width, height)
    across, down = max(1, width // factor), max(1, height // factor)
    pixels = np.full((down, across, 3) if view.colour else (down, across), 255, np.uint8)
    layout = raw.FPDFBitmap_BGR if view.colour else raw.FPDFBitmap_Gray
    flags = raw.FPDF_ANNOT | (raw.FPDF_REVERSE_BYTE_ORDER if view.colour else 0)
    if factor == 1:  # pixel for pixel, where interpolation could only blur
        flags |= raw.FPDF_RENDER_NO_SMOOTHIMAGE
    # Drawn through the C interface, since `sheet.render` rounds the size up and so resamples the scan.
    bitmap = raw.FPDFBitmap_CreateEx(across, down, layout, pixels.ctypes.data, pixels.strides[0])
    try:
        raw.FPDF_RenderPageBitmap(bitmap, sheet, 0, 0, across, down, 0, flags)
    finally:
        raw.FPDFBitmap_Destroy(bitmap)
    return Decoded(pixels, width, height)


def _scan_scale(sheet: Any, images: list[tuple[Any, tuple[int, int] | None]]) -> float:
    """Pixels a point of the finest layer. Scanners store a page in strips, or as a coarse ground under a fine stencil.

    A layer is the images of one resolution. A small one is a logo, unless it is a stencil or has a mask.
    """
    areas: dict[float, float] = defaultdict(float)
    scales: dict[float, float] = {}
    stencils: list[float] = []
    for image, mask in images:
        matrix, form = image.get_matrix(), image.container
        while form is not None:
            matrix, form = matrix.multiply(form.get_matrix()), form.container
        across, down = math.hypot(matrix.a, matrix.b), math.hypot(matrix.c, matrix.d)
        if across and down:
            width, height = image.get_px_size()
            scale = max(width / across, height / down)
            layer = float(f"{scale:.2g}")
            areas[layer] += across * down
            scales.setdefault(layer, scale)
            if mask:
                check_size(*mask)
                stencils.append(max(mask[0] / across, mask[1] / down))
            elif len(images) > 1 and image.get_metadata().bits_per_pixel == 1:
                stencils.append(scale)
    if sum(areas.values()) < SCAN_SHARE * math.prod(sheet.get_size()):
        return DRAWN_SCALE
    ground = max(scales[layer] for layer, area in areas.items() if area >= max(areas.values()) / 4)
    finest = min(MAX_LAYER_RATIO * ground, math.sqrt(limits.MAX_PIXELS / math.prod(sheet.get_size())))
    return max([ground, *(scale for scale in stencils if scale < finest)])
