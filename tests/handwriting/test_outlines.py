import struct
import zlib
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from samehand.errors import ArchiveError
from samehand.generated import generate_page
from samehand.handwriting.ink.tracing import trace_page
from samehand.handwriting.model import Model
from samehand.handwriting.outlines import Outlines

HEADER_3 = struct.Struct("<3i8d")


@pytest.fixture(scope="module")
def line():
    return replace(trace_page(generate_page(1, 1, lines=1)), quality=1.0, flaw=None)


def body_of(outlines):
    return zlib.decompress(outlines.to_bytes()[8 + struct.calcsize("<3i12dH") :])


def as_version_3(outlines, body):
    numbers = len(outlines), outlines.width, outlines.height, outlines.size, outlines.skew, *outlines.to_page[:2].flat
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return HEADER_3.pack(*numbers) + packer.compress(body) + packer.flush()


def damaged(data, rng, reach=None):
    place, kind = rng.integers(reach or len(data)), rng.integers(3)
    middle = bytes(8) if kind == 1 else bytes([data[place] ^ 1 << rng.integers(8)])
    return data[:place] + middle + data[place + len(middle) :] if kind else data[:place]


def test_quality_and_flaw_are_stored(line):
    back = Outlines.from_bytes(replace(line, quality=0.4, flaw="floué").to_bytes())
    assert (back.quality, back.flaw) == (0.4, "floué")


def test_outlines_of_ink_version_3_are_read_as_a_sound_scan(line):
    back = Outlines.from_bytes(as_version_3(line, body_of(line)))
    for name, value in vars(line).items():
        np.testing.assert_array_equal(getattr(back, name), value)


def test_any_damage_to_stored_outlines_is_refused(line):
    data, rng = line.to_bytes(), np.random.default_rng(0)
    for bad in {damaged(data, rng, reach) for reach in [None, 120] * 300} - {data}:
        with pytest.raises(ArchiveError, match="damaged"):
            Outlines.from_bytes(bad)


def test_damage_that_no_checksum_shows_is_refused_or_harmless(line):
    body, rng, read = body_of(line), np.random.default_rng(0), []
    cases = [as_version_3(line, damaged(body, rng, reach)) for reach in [None, 36 + 8 * len(line)] * 150]
    for data in cases + [damaged(as_version_3(line, body), rng, HEADER_3.size) for _ in range(100)]:
        with suppress(ArchiveError):
            read.append(Outlines.from_bytes(data))
    assert 0 < len(read) < 200
    for outlines in read[::4]:
        assert outlines.points.min() >= 0
        assert np.isfinite(outlines.page_boxes(outlines.boxes())).all()
        assert np.isfinite(Model.starter().describe(outlines).lengths).all()


def test_outlines_that_unpack_to_more_than_their_code_allows_are_refused(line):
    with pytest.raises(ArchiveError):
        Outlines.from_bytes(as_version_3(line, b"")[: HEADER_3.size] + zlib.compress(bytes(10**6)))
