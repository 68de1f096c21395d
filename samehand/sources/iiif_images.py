"""The IIIF Image API, 1 to 3: get a page at a useful size, in whichever way its server allows."""

import hashlib
import math
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from samehand.addresses import is_url
from samehand.sources import limits
from samehand.sources.documents import Document
from samehand.sources.fetching import Rejected, fetch
from samehand.sources.markup import parse_json
from samehand.sources.page_source import PageSource
from samehand.sources.pixels import Decoded, View
from samehand.sources.refusal import Refusal, cause_of
from samehand.sources.selectors import box_of

USEFUL_PIXELS = 12_000_000  # 350 dpi for A4, 250 for a large folio; more costs the library and tells us nothing
ENOUGH = 0.6  # of the useful width: a size that the server has ready is taken down to this
MIN_SHARE = 0.2  # of the useful width: when larger sizes are refused, a smaller one than this is a thumbnail


@dataclass(frozen=True)
class Request:
    """One image to ask for, and where it goes on the assembled page."""

    region: str
    size: str
    box: tuple[int, int, int, int]  # x, y, width, height


@dataclass(frozen=True)
class Service:
    """What an info.json offers."""

    version: int
    width: int
    height: int
    scales_freely: bool
    widest: int  # the widest whole image that its limits allow
    sizes: list[tuple[int, int]]
    tiles: list[tuple[int, int, int]]  # scale factor, width, height

    @classmethod
    def from_info(cls, info: dict[str, Any]) -> "Service":
        width, height = int(info["width"]), int(info["height"])
        if min(width, height) < 1:
            raise ValueError("it has no size")
        profile = info.get("profile", [])
        # Version 2 keeps limits and features inside `profile`; version 3 has them at the top.
        terms = dict(info)
        for part in profile if isinstance(profile, list) else []:
            terms |= part if isinstance(part, dict) else {}
        context = f"{info.get('@context')} {info.get('type')}"
        version = 3 if "image/3" in context or "Service3" in context else 2 if "image/2" in context else 0
        version = version or (1 if "stanford.edu" in f"{context} {profile}" or "image/1" in context else 2)
        features = [*terms.get("supports", []), *terms.get("extraFeatures", [])]
        most_width = terms.get("maxWidth") or math.inf
        most_height = terms.get("maxHeight") or most_width
        share = min(1, most_width / width, most_height / height)
        widest = int(width * min(share, math.sqrt((terms.get("maxArea") or math.inf) / (width * height))))
        while widest > 1 and (  # servers round the height either way
            (tall := -(-widest * height // width)) > most_height or widest * tall > (terms.get("maxArea") or math.inf)
        ):
            widest -= 1
        tiles = info.get("tiles") or []
        if "tile_width" in info:
            tiles = [
                {
                    "width": info["tile_width"],
                    "height": info.get("tile_height"),
                    "scaleFactors": info.get("scale_factors"),
                }
            ]
        return cls(
            version,
            width,
            height,
            scales_freely="level1" in str(profile) or "level2" in str(profile) or "sizeByW" in features,
            widest=widest,
            sizes=sorted((int(size["width"]), int(size["height"])) for size in info.get("sizes") or []),
            tiles=sorted(
                (int(factor), int(tile["width"]), int(tile.get("height") or tile["width"]))
                for tile in tiles
                for factor in tile.get("scaleFactors") or [1]
            ),
        )

    def plans(self, view: View, region: str) -> list[list[Request]]:
        """Ways to get the image, best first: whole if that is large enough, else in tiles, else as large as may be."""
        _, _, across, down = box_of(region, self.width, self.height)
        share = min(
            1,
            math.sqrt(USEFUL_PIXELS / (across * down)),
            math.sqrt(limits.WORKING_PIXELS / (self.width * self.height)),
            (view.longest or math.inf) / max(across, down),
        )
        useful = max(1, round(self.width * share))
        ready = [size for size in self.sizes if size[0] <= self.widest]
        ways: list[tuple[int, list[Request]]] = []
        if self.scales_freely:
            widths = [min(useful, self.widest) // divisor for divisor in (1, 2, 4)]
            ways += [(width, self._whole(width)) for width in widths if width]
        ways += [(width, self._whole(width, height)) for width, height in ready]
        if self.widest == self.width and self.width * self.height <= limits.MAX_PIXELS:
            ways.append((self.width, self._whole(self.width)))
        enough = [way for way in ways if ENOUGH * useful <= way[0] <= 2 * useful]
        plans = [plan for _, plan in sorted(enough, key=lambda way: abs(way[0] - useful))[:2]]
        factors = [tile for tile in self.tiles if self.width / tile[0] >= ENOUGH * useful] or self.tiles[:1]
        if factors:
            plans.append(self._tiled(*factors[-1]))
        larger = sorted((way for way in ways if way[0] > 2 * useful), key=lambda way: way[0])
        smaller = sorted((way for way in ways if way[0] < ENOUGH * useful), key=lambda way: -way[0])
        plans = [plan for plan in (*plans, *(plan for _, plan in larger[:1])) if plan]
        return plans + [plan for width, plan in smaller[:4] if width >= MIN_SHARE * useful or not plans]

    def _whole(self, width: int, height: int = 0) -> list[Request]:
        box = (0, 0, width, height or max(1, round(width * self.height / self.width)))
        return [Request("full", self._size(width, height, scaled=width != self.width), box)]

    def _size(self, width: int, height: int, *, scaled: bool = True) -> str:
        """In canonical form, which is the only one that a server of static files has."""
        if not scaled:
            return "max" if self.version == 3 else "full"
        return f"{width},{height}" if self.version == 3 and height else f"{width},"

    def _tiled(self, factor: int, across: int, down: int) -> list[Request]:
        columns, rows = range(0, self.width, across * factor), range(0, self.height, down * factor)
        if len(columns) * len(rows) > limits.MAX_TILES or self.width * self.height > limits.MAX_PIXELS * factor**2:
            return []
        requests = []
        for y in rows:
            for x in columns:
                width, height = min(across * factor, self.width - x), min(down * factor, self.height - y)
                region = "full" if (width, height) == (self.width, self.height) else f"{x},{y},{width},{height}"
                size = -(-width // factor), -(-height // factor)
                requests.append(Request(region, self._size(*size), (x // factor, y // factor, *size)))
        return requests


def decode_from_service(page: PageSource, view: View) -> tuple[Decoded, str]:
    """The page and a hash of what was downloaded. Its size is the full image's, however much smaller it came."""
    try:
        try:
            service = read_service(page.service, page.trusted)
        except Rejected:
            if not is_url(page.image):
                raise
            return _download(page.image, page.trusted, view)  # some manifests name a service that is not there
        return _best_image(page, service, view)
    except Exception as error:
        raise Refusal(f"its image {page.service}: {cause_of(error)}") from error


def _best_image(page: PageSource, service: Service, view: View) -> tuple[Decoded, str]:
    """Servers have limits that they do not declare: past them, some answer with an error and some shrink the image."""
    failure = Refusal(f"it offers no size within the limit of {limits.MAX_TILES} tiles.")
    best, best_width = None, 0
    for plan in service.plans(view, page.region):
        asked = plan[-1].box[0] + plan[-1].box[2]
        if asked <= best_width:
            continue
        try:
            decoded, sha256 = _assemble(page, service, plan, replace(view, longest=None) if page.region else view)
        except Rejected as error:
            failure = error
            if error.status == 401:
                break
            continue
        if decoded.width > best_width:
            best, best_width = (replace(decoded, width=service.width, height=service.height), sha256), decoded.width
        if decoded.width >= 0.9 * asked:
            break
    if best is None:
        raise failure
    return best


def read_service(address: str, trusted: tuple[str, ...]) -> Service:
    stream, _ = fetch(f"{address}/info.json", trusted)
    with stream:
        info = parse_json(stream)
    try:
        return Service.from_info(info)
    except (KeyError, TypeError, ValueError) as error:
        raise Refusal(f"its info.json is not a IIIF image description ({error}).") from None


def _assemble(page: PageSource, service: Service, plan: list[Request], view: View) -> tuple[Decoded, str]:
    quality = "native" if service.version == 1 else "default"
    addresses = [f"{page.service}/{request.region}/{request.size}/0/{quality}.jpg" for request in plan]
    if len(plan) == 1:
        return _download(addresses[0], page.trusted, view)
    x, y, width, height = plan[-1].box
    factor = view.reduction(x + width, y + height)
    pixels = np.zeros(((y + height) // factor, (x + width) // factor, *([3] if view.colour else [])), np.uint8)
    digest = hashlib.sha256()
    for request, address in zip(plan, addresses, strict=True):
        decoded, sha256 = _download(address, page.trusted, View(view.colour))
        digest.update(sha256.encode())
        x, y, width, height = request.box
        place = pixels[y // factor : (y + height) // factor, x // factor : (x + width) // factor]
        if place.size:
            tile = cv2.resize(decoded.pixels, place.shape[1::-1], interpolation=cv2.INTER_AREA)
            place[...] = tile[..., None] if tile.ndim < place.ndim else tile
    return Decoded(pixels, x + width, y + height), digest.hexdigest()


def _download(address: str, trusted: tuple[str, ...], view: View) -> tuple[Decoded, str]:
    with closing(Document(fetch(address, trusted)[0])) as document:
        return document.decode(1, view), document.sha256
