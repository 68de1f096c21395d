"""The largest pages are read, and what is past a limit is refused, in a process that cannot grow past 2 GB."""

import io
import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import tifffile

from samehand.sources import limits
from tests.platforms import linux_only
from tests.sources.pages import encoded, failure
from tests.sources.test_listing import fill, zipped

SIDE = 20_000
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
from tests.sources.pages import outcomes
found = {source.rpartition("/")[2]: outcome for source, outcome in outcomes(sys.argv[1])}
print(json.dumps(found, default=lambda scan: [scan.width, round(scan.grey.mean())]))
"""


def read_capped(folder):
    threads = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}  # each reserves address space
    done = subprocess.run([sys.executable, "-c", CAPPED, folder], capture_output=True, env=os.environ | threads)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def deflated(row, rows):
    """A zlib stream of one row many times, made without compressing them all."""
    packer, block = zlib.compressobj(wbits=-15), row * 100
    packed = packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH)
    checksum = 1
    for _ in range(rows // 100):
        checksum = zlib.adler32(block, checksum)
    return b"\x78\x9c" + packed * (rows // 100) + packer.flush() + struct.pack(">I", checksum)


def png(side, data):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def jpeg_claiming(side, **options):
    data = bytearray(encoded(np.zeros((8, 8, 3), np.uint8), "JPEG", **options))
    start = data.index(b"\xff\xc2" if options.get("progressive") else b"\xff\xc0")
    data[start + 5 : start + 9] = struct.pack(">HH", side, side)
    return data


@linux_only
def test_colour_masters_of_400_megapixels_are_read(tmp_path):
    row = b"\xc8" * (3 * SIDE)
    strip = deflated(row, 100)
    fill(tmp_path, {"a.png": png(SIDE, deflated(b"\0" + row, SIDE))})
    strips = (strip for _ in range(SIDE // 100))
    tifffile.imwrite(
        tmp_path / "b.tif", strips, shape=(SIDE, SIDE, 3), dtype="u1", compression="zlib", rowsperstrip=100
    )
    fill(tmp_path, {"c.jpg": encoded(np.full((SIDE, SIDE), 200, np.uint8), "JPEG")})
    assert read_capped(tmp_path) == dict.fromkeys(["a.png", "b.tif", "c.jpg"], [SIDE, 200])  # noqa: RUF024


@linux_only
def test_input_past_a_limit_is_refused_by_name_and_not_by_running_out_of_memory(tmp_path):
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w") as archive:
        archive.writestr("1.tif", b"II*\0")
        archive.filelist[0].file_size = 3 * limits.GB
    contents = {
        "over.png": png(21_000, b""),
        "far over.png": png(2_000_000, b""),
        "over.jpg": jpeg_claiming(65_000),
        "progressive.jpg": jpeg_claiming(SIDE, progressive=True, subsampling=0),
        "bomb.zip": bomb.getvalue(),
        "long.xml": b"<mets>" + b" " * (limits.MAX_DOCUMENT_BYTES + 1),
    }
    fill(tmp_path, contents)
    reasons = read_capped(tmp_path)
    assert {name for name, reason in reasons.items() if "past the limit" in reason} == contents.keys()


def test_many_modest_zips_in_one_add_up(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKING_ALLOWANCE", 3 * limits.MB)
    fill(tmp_path, {"box.zip": zipped({f"{n}.zip": zipped({"blank.txt": bytes(2 * limits.MB)}) for n in range(2)})})
    assert "past the limit" in failure(tmp_path)


def test_zip_of_millions_of_members_is_refused_before_they_are_read(tmp_path, monkeypatch):
    data = zipped({"1.jpg": b""})
    start, end = data.index(b"PK\1\2"), data.index(b"PK\5\6")
    directory = data[start:end] * (limits.MAX_ZIP_MEMBERS + 1)
    many = data[:start] + directory + data[end : end + 12] + struct.pack("<I", len(directory)) + data[end + 16 :]
    fill(tmp_path, {"box.zip": many})  # it claims to hold one
    monkeypatch.delattr(zipfile, "ZipFile")
    assert "500,001 files or more, past the limit" in failure(tmp_path)


def test_members_of_nested_zips_add_up(tmp_path):
    data = zipped({f"{n}.txt": b"" for n in range(40)})
    for _ in range(2):
        data = zipped({f"{n}.zip": data for n in range(40)})
    fill(tmp_path, {"box.zip": data})
    assert "files or more, past the limit" in failure(tmp_path)
