"""From a decoded scan to outlines that are placed on the upright page."""

from dataclasses import replace
from threading import Lock

import numpy as np

from samehand.errors import InputError
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.outlines import MIN_WRITING, Outlines
from samehand.parallel import release_freed_memory
from samehand.records import Region
from samehand.sources.reading import Scan

# Tracing takes up to five bytes a pixel. So a process traces one larger scan at a time, and gives the memory back.
LARGE_PIXELS = 12_000_000
_tracing_large = Lock()


def trace_scan(scan: Scan, region: Region | None = None) -> Outlines:
    """A region is traced by itself, so that the rest of the page has no say in its ink level or writing size."""
    if scan.grey.size <= LARGE_PIXELS:
        return _traced(scan, region)
    with _tracing_large:
        release_freed_memory()
        outlines = _traced(scan, region)
        release_freed_memory()
    return outlines


def _traced(scan: Scan, region: Region | None) -> Outlines:
    left = top = 0
    if region is None:
        outlines = trace_page(scan.grey, mask=scan.mask)
    else:
        x, y, width, height = on_page(region, scan.width, scan.height)
        left, top = int(x * scan.scale), int(y * scan.scale)
        right, bottom = int((x + width) * scan.scale) + 1, int((y + height) * scan.scale) + 1
        outlines = trace_page(scan.grey[top:bottom, left:right].copy())
    to_page = np.array([[1, 0, left], [0, 1, top], [0, 0, scan.scale]]) @ outlines.to_page / scan.scale
    return replace(outlines, to_page=to_page, width=scan.width, height=scan.height)


def on_page(region: Region, width: int, height: int) -> Region:
    """The part of the region that lies on a page of this size."""
    left, top = max(region[0], 0), max(region[1], 0)
    right, bottom = min(region[0] + region[2], width), min(region[1] + region[3], height)
    if right <= left or bottom <= top:
        raise InputError(
            f"the region {','.join(map(str, region))} holds nothing of the page, which is {width} × {height} pixels."
        )
    return left, top, right - left, bottom - top


def lack_of_writing(outlines: Outlines) -> str | None:
    """Why these outlines cannot stand for a hand, if they cannot."""
    if outlines.amount >= MIN_WRITING:
        return None
    if outlines.flaw and not len(outlines):
        return f"no handwriting was found, but the scan is poor: {outlines.flaw}"
    return "too little writing: less than two short words" if len(outlines) else "no handwriting was found"
