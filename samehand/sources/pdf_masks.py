"""The sizes of the masks of a PDF's images, which PDFium applies but does not report.

In a layered scan the writing is such a mask, several times finer than its image. An image is a stream, and the format
never compresses or encrypts a stream's dictionary, so these can be read straight from the file's bytes.
"""

import re
from collections.abc import Iterator
from typing import IO

from samehand.sources import limits

MAX_DICTIONARY_BYTES = 4096  # room for a palette
IMAGE = re.compile(rb"/Subtype\s*/Image\b")
OBJECT = re.compile(rb"(?s).*\b(\d+)\s+\d+\s+obj\b(.*)")
ENTRY = re.compile(rb"/(Width|Height|Length|S?Mask)\s+(\d{1,10})(\s+\d+\s+R)?")  # a number, or a reference to an object

# By an image's width, height and length in bytes, or 0 if the length is stored apart: its mask's width and height.
MaskSizes = dict[tuple[int, int, int], tuple[int, int]]


def mask_sizes(stream: IO[bytes]) -> MaskSizes:
    sizes, masked = {}, {}
    for number, dictionary in _image_dictionaries(stream):
        entries = ENTRY.findall(dictionary)
        direct = {key: int(value) for key, value, reference in entries if not reference}
        sizes[number] = direct.get(b"Width", 0), direct.get(b"Height", 0)
        for key, value, reference in entries:
            if reference and key.endswith(b"Mask"):
                masked[(*sizes[number], direct.get(b"Length", 0))] = int(value)
    return {image: sizes[mask] for image, mask in masked.items() if mask in sizes}


def _image_dictionaries(stream: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """With their object numbers. One near the end of a block comes again, whole, with the next."""
    stream.seek(0)
    data = b""
    while block := stream.read(limits.MB):
        data = data[-2 * MAX_DICTIONARY_BYTES :] + block
        for found in IMAGE.finditer(data):
            start = OBJECT.match(data, max(0, found.start() - MAX_DICTIONARY_BYTES), found.start())
            rest, ended, _ = data[found.end() : found.end() + MAX_DICTIONARY_BYTES].partition(b"stream")
            if start and ended:
                yield int(start[1]), start[2] + rest
