"""ALTO and PAGE, as one record: where the text is on the page, and what it says."""

import re
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from samehand.sources.markup import parse_xml, root_name
from samehand.sources.refusal import Refusal

LAYOUT_ROOTS = ("alto", "PcGts")
MARGIN = 0.006  # of the page's longer side: regions are drawn tightly, and clip ascenders
SAME_SHAPE = 0.05  # proportions that differ by more belong to another crop or turn of the page
UNITS_AN_INCH = {"mm10": 254, "inch1200": 1200}
SCREEN_DPI = 97  # 72 and 96 are what software writes when it does not know
# SegmOnto's zones that hold no handwriting. eScriptorium exports them as text regions all the same.
NOT_WRITING = re.compile(r"(Graphic|Stamp|Seal|DigitizationArtefact|Decoration)Zone|^Illustration$")


@dataclass(frozen=True)
class Layout:
    image: str  # the image's name, as the file gives it
    width: float  # in the file's own units, like the regions; 0 if it does not say
    height: float
    regions: list[NDArray[np.float64]]  # polygons [k,2], x and y
    lines: list[str]
    unit: str = "pixel"

    @property
    def text(self) -> str:
        return "\n".join(line for line in self.lines if line)

    def mask(self, shape: tuple[int, ...], page_size: tuple[int, int], dpi: float) -> NDArray[np.bool_] | None:
        """The text regions on an image of this shape; None if there are none, or they do not fit the image."""
        import cv2

        width, height = (self.width, self.height) if self.width and self.height else self._measure(page_size, dpi)
        scale = np.array([shape[1] / width, shape[0] / height])
        if not self.regions or abs(scale[0] / scale[1] - 1) > SAME_SHAPE:
            return None
        mask = np.zeros(shape, np.uint8)
        for region in self.regions:
            corners = np.clip(region * scale, -max(shape), 2 * max(shape)).round().astype(np.int32)
            cv2.fillPoly(mask, [corners], 1)
            cv2.polylines(mask, [corners], True, 1, max(1, round(2 * MARGIN * max(shape))))
        return mask.view(np.bool_) if mask.any() else None

    def _measure(self, page_size: tuple[int, int], dpi: float) -> tuple[float, float]:
        """The image's size in this layout's units."""
        if self.unit not in UNITS_AN_INCH or not self.regions:
            return page_size
        if dpi < SCREEN_DPI:
            raise Refusal(
                f"its layout measures in {self.unit} and gives no page size, and the image states no resolution. "
                "Give the layout's Page a WIDTH and HEIGHT, or remove the layout."
            )
        return page_size[0] / dpi * UNITS_AN_INCH[self.unit], page_size[1] / dpi * UNITS_AN_INCH[self.unit]


def read_layouts(stream: IO[bytes]) -> list[Layout]:
    """One for each page of the file; none if it is some other XML, such as a scanner's technical record."""
    if root_name(stream) not in LAYOUT_ROOTS:
        return []
    root = parse_xml(stream)
    read = _alto if root.tag.endswith("alto") else _page
    return [read(root, page) for page in root.iter("{*}Page")]


def _alto(root: Any, page: Any) -> Layout:
    unwritten = {tag.get("ID") for tag in root.iter("{*}OtherTag") if NOT_WRITING.search(tag.get("LABEL", ""))}
    regions, lines = [], []
    for block in page.iter("{*}TextBlock"):
        block_lines = block.findall("{*}TextLine")
        lines += [_alto_line(line) for line in block_lines]
        if unwritten.isdisjoint(block.get("TAGREFS", "").split()):
            regions += [_alto_outline(part) for part in (block, *block_lines)]
    width, height = _numbers(page.get("WIDTH", "") + " " + page.get("HEIGHT", ""), count=2)
    if not (width and height) and all(page.find(f"{{*}}{side}Margin") is not None for side in ("Right", "Bottom")):
        corners = [_alto_outline(margin) for margin in page if str(margin.tag).endswith("Margin")]
        width, height = np.vstack([np.zeros((1, 2)), *filter(len, corners)]).max(axis=0)
    unit = root.findtext(".//{*}MeasurementUnit", "pixel").strip()
    name = root.findtext(".//{*}sourceImageInformation/{*}fileName", "").strip()
    return Layout(name, width, height, [region for region in regions if len(region) > 2], lines, unit)


def _alto_line(line: Any) -> str:
    """A word broken over two lines is given whole, on the first."""
    return " ".join(
        word.get("SUBS_CONTENT") or word.get("CONTENT", "")
        for word in line.iterfind("{*}String")
        if not (word.get("SUBS_TYPE") == "HypPart2" and word.get("SUBS_CONTENT"))
    ).strip()


def _alto_outline(element: Any) -> NDArray[np.float64]:
    polygon = element.find("{*}Shape/{*}Polygon")
    if polygon is not None:
        return _polygon(polygon.get("POINTS", ""))
    box = " ".join(element.get(name, "") for name in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))
    x, y, width, height = _numbers(box, count=4)
    corners = [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]
    return np.array(corners if width and height else [], np.float64)


def _page(root: Any, page: Any) -> Layout:
    order = {
        reference.get("regionRef"): _numbers(reference.get("index", ""), count=1)[0]
        for reference in page.iter("{*}RegionRefIndexed")
    }
    blocks = sorted(page.iter("{*}TextRegion", "{*}TableCell"), key=lambda block: order.get(block.get("id"), np.inf))
    regions, lines = [], []
    for block in blocks:
        block_lines = block.findall("{*}TextLine")
        read = [_page_text(line) or " ".join(map(_page_text, line.iterfind("{*}Word"))) for line in block_lines]
        lines += read if any(read) else _page_text(block).splitlines() or read
        if not NOT_WRITING.search(block.get("custom", "")):
            regions += [_page_outline(part) for part in (block, *block_lines)]
    width, height = _numbers(page.get("imageWidth", "") + " " + page.get("imageHeight", ""), count=2)
    return Layout(page.get("imageFilename", ""), width, height, [part for part in regions if len(part) > 2], lines)


def _page_text(element: Any) -> str:
    return str(element.findtext("{*}TextEquiv/{*}Unicode", "")).strip()


def _page_outline(element: Any) -> NDArray[np.float64]:
    coordinates = element.find("{*}Coords")
    if coordinates is None:
        return _polygon("")
    # Before 2013 each corner was an element.
    return _polygon(coordinates.get("points") or " ".join(f"{at.get('x')},{at.get('y')}" for at in coordinates))


def _polygon(points: str) -> NDArray[np.float64]:
    values = np.array(re.findall(r"-?\d+(?:\.\d+)?", points), np.float64)
    return values[: len(values) // 2 * 2].reshape(-1, 2)


def _numbers(text: str, *, count: int) -> list[float]:
    """Exactly `count` numbers, or zeros if any is missing."""
    try:
        values = [float(value) for value in text.split()]
    except ValueError:
        values = []
    return values if len(values) == count else [0.0] * count
