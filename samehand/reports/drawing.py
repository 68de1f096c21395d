"""Pictures of handwriting, from outlines and scans. Arrays in, arrays out; colours are in RGB order."""

import base64

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.homographies import Homography, scaling, shift
from samehand.handwriting.outlines import Outlines

Pixels = NDArray[np.uint8]
Box = tuple[int, int, int, int]  # x, y, width, height in the traced frame
Size = tuple[int, int]  # width, height

PAPER = (246, 240, 227)
INK = (48, 38, 30)
RULE = (221, 213, 197)
USED_INK = (0, 105, 235)  # no writing ink is this blue
CONTEXT = 0.14  # the strength of the ink round a letter shape
SCAN_CONTEXT = 0.25  # the same in a larger picture, where it helps to read the word
FAINTEST = 80  # grey levels. Less contrast is not stretched further, or the grain of the paper would turn to ink.
# In writing sizes: two or three lines, which is about what an eye takes in when it judges a hand.
STRIP_HEIGHT = 13.0


def raster(outlines: Outlines, box: Box) -> Pixels:
    """The ink in a box of the traced frame: 255 on ink."""
    corner, size = np.array(box[:2]) - 1, np.array(box[2:]) + 2  # `fillPoly` smears what it clips along the edge
    boxes = outlines.boxes()
    touching = ((boxes[:, :2] < corner + size) & (boxes[:, :2] + boxes[:, 2:] > corner)).all(axis=1)
    chains = [
        (outlines.points[outlines.starts[i] : outlines.starts[i + 1]] - corner).astype(np.int32)
        for i in np.flatnonzero(touching)
    ]
    ink = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(ink, chains, (255,))
    return ink[1:-1, 1:-1]


def ink_on_page(outlines: Outlines, size: Size) -> Pixels:
    """The ink where it lies on the page, with the page scaled to `size`."""
    right, bottom = outlines.points.max(axis=0, initial=0).astype(int) + 2
    ink = raster(outlines, (0, 0, right, bottom))
    transform = _to_picture(outlines, size)
    return _warp(ink, transform, size, 0)


def ink_layer(outlines: Outlines, size: Size) -> Pixels:
    """RGBA, to lay over the page: the ink in blue, and a pale veil over everything that was not used."""
    return np.asarray(cv2.LUT(cv2.merge([ink_on_page(outlines, size)] * 4), _ramp((*PAPER, 150), (*USED_INK, 255))))


def ink_over(picture: Pixels, outlines: Outlines) -> Pixels:
    """The page's picture with its `ink_layer` laid on it."""
    layer = ink_layer(outlines, (picture.shape[1], picture.shape[0]))
    cover = layer[..., 3].astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(np.ascontiguousarray(layer[..., :3]), picture, cover, 1 - cover))


def stand_in(outlines: Outlines, thumbnail: bytes | None, size: Size) -> Pixels:
    """The page without its scan: sharp ink over its faded thumbnail."""
    page = on_paper(ink_on_page(outlines, size))
    if thumbnail is None:
        return page
    grey = np.asarray(cv2.imdecode(np.frombuffer(thumbnail, np.uint8), cv2.IMREAD_GRAYSCALE))
    faded = cv2.resize(255 - (255 - grey) // 3, size, interpolation=cv2.INTER_CUBIC)
    return np.asarray(cv2.multiply(page, cv2.merge([faded] * 3), scale=1 / 255))


def framed(picture: Pixels, box: Box) -> Pixels:
    return np.asarray(cv2.rectangle(picture.copy(), box, USED_INK, max(2, max(picture.shape) // 300)))


def on_paper(ink: Pixels) -> Pixels:
    return np.asarray(cv2.LUT(cv2.merge([ink] * 3), _ramp(PAPER, INK)))


def fullest_strip(outlines: Outlines, aspect: float) -> Box:
    """The box of this shape that holds the most writing, at a size that can be read."""
    height = round(STRIP_HEIGHT * outlines.size)
    if not len(outlines):
        return 0, 0, round(height * aspect), height
    low, high = outlines.points.min(axis=0).astype(int), outlines.points.max(axis=0).astype(int)
    # Writing narrower than the strip is enlarged, by up to a half, rather than shown with empty margins.
    height = round(np.clip((high[0] - low[0] + 2 * outlines.size) / aspect, height / 1.5, height))
    size = np.array([round(height * aspect), height])
    cell = max(1, round(outlines.size / 2))
    x, y = ((outlines.points[::3] - low) // cell).T
    columns, rows = (high - low) // cell + 1
    counts = np.bincount(y * columns + x, minlength=rows * columns).reshape(rows, columns)
    left, top = _best_window(np.pad(counts > 0, ((1, 1), (0, 0))), *np.minimum(size // cell, (columns, rows)))
    corner = np.where(size > high - low, (low + high - size) // 2, low + np.array([left, top - 1]) * cell)
    return int(corner[0]), int(corner[1]), int(size[0]), int(size[1])


def _best_window(written: NDArray[np.bool_], across: int, down: int) -> tuple[int, int]:
    """Well filled, with its upper and lower edges between lines, and near the middle: ornament keeps to the margins."""
    totals = cv2.integral(written.astype(np.uint8))
    by_row = totals[:, across:] - totals[:, :-across]
    filled = (by_row[down:] - by_row[:-down]) / down
    lines = np.diff(by_row, axis=0)
    cut = lines[: len(filled)] + lines[down - 1 :]
    middle = np.median(np.argwhere(written), axis=0) - (down / 2, across / 2)
    y, x = (np.indices(filled.shape) - middle[:, None, None]) / np.reshape(written.shape, (2, 1, 1))
    top, left = np.unravel_index(((filled - 0.3 * cut) * np.exp(-2 * (x * x + y * y))).argmax(), filled.shape)
    return int(left), int(top)


def strip_of_scan(picture: Pixels, outlines: Outlines, box: Box, size: Size) -> Pixels:
    """A box of the traced frame, cut from the page's picture: so a page scanned sideways comes out upright."""
    from_box = _to_picture(outlines, (picture.shape[1], picture.shape[0])) @ shift(*box[:2])
    paper = tuple(np.median(picture[::16, ::16], axis=(0, 1)).tolist())
    return _warp(picture, scaling(size[0] / box[2], size[1] / box[3]) @ np.linalg.inv(from_box), size, paper)


def strip_of_ink(outlines: Outlines, box: Box, size: Size) -> Pixels:
    return on_paper(_resized(raster(outlines, box), size))


def letter_shape(outlines: Outlines, box: Box, side: int, *, reach: float = 0.0) -> Pixels:
    """A square picture of the shape in `box`, with the writing round it faint. It spans at least `reach` sizes."""
    x, y, width, height = (int(number) for number in box)
    span = round(max(reach * outlines.size, 2.4 * outlines.size, 1.2 * width, 1.2 * height))
    left, top = (span - width) // 2, (span - height) // 2
    ink = _resized(raster(outlines, (x - left, y - top, span, span)), (side, side))
    x0, y0, x1, y1 = (
        round(edge * side / span) for edge in (left - 0.5, top - 0.5, span - left + 0.5, span - top + 0.5)
    )
    shown, inside = (ink * CONTEXT).astype(np.uint8), np.s_[y0:y1, x0:x1]
    shown[inside] = ink[inside]
    return on_paper(shown)


def spotlit(picture: Pixels, across: float, down: float) -> Pixels:
    """With its paper and ink brought to one tone, and faded outside the given share of its width and height."""
    height, width = picture.shape[:2]
    y, x = np.abs(np.linspace(-1, 1, height))[:, None], np.abs(np.linspace(-1, 1, width))
    strength = np.interp(np.maximum(x - across, y - down), (0, 0.12), (1, SCAN_CONTEXT))
    grey = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
    ink, paper = np.quantile(grey[::2, ::2], (0.01, 0.7))
    shade = strength * (paper - grey) * 255 / max(paper - ink, FAINTEST)
    return on_paper(shade.clip(0, 255).astype(np.uint8))


def fitted(width: int, height: int, longest: int) -> Size:
    scale = min(1.0, longest / max(width, height))
    return max(1, round(width * scale)), max(1, round(height * scale))


def encode(picture: Pixels) -> bytes:
    """JPEG, or PNG for a picture with transparency."""
    if picture.shape[2] == 4:
        return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGBA2BGRA))[1].tobytes()
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def data_uri(content: bytes, media_type: str = "image/jpeg") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _ramp(start: tuple[int, ...], end: tuple[int, ...]) -> Pixels:
    return np.linspace(start, end, 256).round().astype(np.uint8)[None]


def _to_picture(outlines: Outlines, size: Size) -> Homography:
    """From the traced frame to a picture of the page that has this size."""
    return scaling(size[0] / outlines.width, size[1] / outlines.height) @ outlines.to_page


def _warp(pixels: Pixels, transform: Homography, size: Size, outside: float | tuple[float, ...]) -> Pixels:
    """Halved first where the transform shrinks much, since `warpPerspective` does not average."""
    while abs(np.linalg.det(transform / transform[2, 2])) < 0.3 and min(pixels.shape[:2]) > 1:
        pixels, transform = np.asarray(cv2.pyrDown(pixels)), transform @ np.diag([2.0, 2, 1])
    border = outside if isinstance(outside, tuple) else (outside,)
    return np.asarray(cv2.warpPerspective(pixels, transform, size, borderValue=border))


def _resized(ink: Pixels, size: Size) -> Pixels:
    if size[0] < ink.shape[1]:
        return np.asarray(cv2.resize(ink, size, interpolation=cv2.INTER_AREA))
    # Blurred so that the pixels' steps go, and sharpened again once it is large.
    soft = cv2.resize(cv2.GaussianBlur(ink, (3, 3), 0.7), size, interpolation=cv2.INTER_CUBIC)
    gain = min(3.0, size[0] / ink.shape[1])
    return np.asarray(cv2.addWeighted(soft, gain, soft, 0, 110 * (1 - gain)))
