"""ZIP files as folders. Nothing is unpacked under a name that the ZIP chose."""

import html
import io
import os
import re
import shutil
import struct
import tempfile
import unicodedata
import weakref
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from typing import IO
from urllib.parse import unquote

from cachetools.func import lru_cache

from samehand.sources import limits
from samehand.sources.kinds import NOT_AN_IMAGE, NotPages
from samehand.sources.refusal import OverBudget, Refusal

IN_MEMORY_BYTES = 64 * limits.MB
ENCRYPTED, UTF8_NAME = 1, 1 << 11  # bits of a member's flags
OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}  # spreadsheets and text documents are ZIP files too
DAMAGED = "the ZIP file is damaged or truncated. Copy or download it again."
END_BYTES = (1 << 16) + 128  # the records that end a ZIP, and its comment
MAX_DIRECTORY_BYTES = 256 * limits.MAX_ZIP_MEMBERS
# Of names that do not say: a Mac writes UTF-8, and Windows the DOS code page of its language.
LATIN_ENCODINGS = ["utf-8", "cp850"]
ENCODINGS = [*LATIN_ENCODINGS, "cp437", "cp852", "cp866", "cp932", "gb18030", "cp949", "big5"]


@dataclass
class Budget:
    """Shared by a ZIP and those inside it, or many modest ones would add up without a bound."""

    size: int  # of the outermost file
    spent: dict[str, int] = field(default_factory=lambda: {"members": 0, "bytes": 0})
    counted: set[tuple[tuple[str, ...], str]] = field(default_factory=set)

    def spend(self, path: tuple[str, ...], what: str, amount: int) -> None:
        if (path, what) in self.counted:
            return
        total = self.spent[what] + amount
        if what == "members":
            plausible = max(1000, self.size // limits.MIN_BYTES_A_MEMBER) if path else total
            allowed = min(limits.MAX_ZIP_MEMBERS, plausible)
            excess = f"holds {total:,} files or more, past the limit of {allowed:,} for its size"
        else:
            allowed = max(limits.UNPACKING_ALLOWANCE, limits.MAX_PACKING_RATIO * self.size)
            excess = (
                f"unpacks to {total / limits.GB:.1f} GB, past the limit of {limits.MAX_PACKING_RATIO} times its size"
            )
        if total > allowed:
            raise OverBudget(f"the ZIP file {excess}. If you trust it, unpack it and use the folder.")
        self.spent[what] = total
        self.counted.add((path, what))


class Zip:
    """It owns the stream. `path` is the names of the members that lead to it from the outermost ZIP."""

    def __init__(self, stream: IO[bytes], budget: Budget, path: tuple[str, ...] = ()) -> None:
        weakref.finalize(self, stream.close)
        if len(path) >= limits.MAX_ZIP_DEPTH:
            raise Refusal(f"ZIP files are nested past the limit of {limits.MAX_ZIP_DEPTH} deep. Unpack the outer one.")
        self._budget, self._path = budget, path
        self._members: dict[str, zipfile.ZipInfo] = {}
        self._folders: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
        self._inner: tuple[str, Zip] | None = None
        budget.spend(path, "members", _count_members(stream))
        try:
            self._zip = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            raise Refusal(DAMAGED) from None
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        # A cut file may end in a ZIP that it holds, whose directory is then taken for its own.
        if min((member.header_offset for member in self._zip.infolist()), default=0):
            raise Refusal(DAMAGED)
        budget.spend(path, "bytes", sum(member.file_size for member in members))
        # Archives may hold a page under its undecoded name, so that name opens too.
        self._members = {"/".join(_parts(member.filename)): member for member in members}
        if OFFICE_PARTS & self._members.keys():
            raise NotPages(NOT_AN_IMAGE)
        for member, name in zip(members, self._names(members), strict=True):
            self._members["/".join(parts := _parts(name))] = member
            for depth, part in enumerate(parts):
                self._folders["/".join(parts[:depth])][depth < len(parts) - 1].add(part)

    def descend(self, name: str) -> tuple["Zip", str]:
        """Follow a name into any ZIP files inside this one."""
        parts = name.split("/")
        for depth in range(1, len(parts)):
            if (inner := "/".join(parts[:depth])) in self._members:
                return self._nested(inner).descend("/".join(parts[depth:]))
        return self, name

    def children(self, folder: str) -> tuple[list[str], list[str]]:
        files, folders = self._folders.get(folder.rstrip("/"), (set(), set()))
        return list(files), list(folders)

    def mark(self, name: str) -> str:
        member = self._member(name)
        return f"{member.file_size}-{member.CRC:08x}"

    def open(self, name: str) -> IO[bytes]:
        member = self._member(name)
        if member.flag_bits & ENCRYPTED:
            raise Refusal("the ZIP file is encrypted. Unpack it with its password, and use the folder.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without a bound
            raise Refusal("the ZIP file uses an unusual compression method. Unpack it, and use the folder.")
        if member.file_size > limits.MAX_UNPACKED_BYTES:
            raise Refusal(f"it unpacks past the limit of {limits.MAX_UNPACKED_BYTES // limits.GB} GB for one file.")
        return self._zip.open(member)

    def unpack(self, name: str) -> IO[bytes]:
        with self.open(name) as packed:
            if self._members[name].file_size <= IN_MEMORY_BYTES:
                return io.BytesIO(packed.read(self._members[name].file_size + 1))
            unpacked = tempfile.TemporaryFile()  # noqa: SIM115
            shutil.copyfileobj(packed, unpacked)
            unpacked.seek(0)
            return unpacked

    def _member(self, name: str) -> zipfile.ZipInfo:
        if name not in self._members:
            raise FileNotFoundError(name)
        return self._members[name]

    def _nested(self, name: str) -> "Zip":
        latest = self._inner
        if latest is None or latest[0] != name:
            latest = self._inner = name, Zip(self.unpack(name), self._budget, (*self._path, name))
        return latest[1]

    def _names(self, members: list[zipfile.ZipInfo]) -> list[str]:
        """zipfile reads a name of no stated encoding as code page 437, which keeps its bytes."""
        unstated = {
            member: member.filename.encode("cp437")
            for member in members
            if not (member.filename.isascii() or member.flag_bits & UTF8_NAME)
            and member.filename == member.orig_filename.replace(os.sep, "/")  # else an extra field gave it
        }
        encoding = self._encoding(list(unstated.values())) if unstated else ""
        return [
            unicodedata.normalize("NFC", unstated[each].decode(encoding, "replace"))
            if each in unstated
            else each.filename
            for each in members
        ]

    def _encoding(self, names: list[bytes]) -> str:
        """The one in which its own METS file has a name, or else a guess."""
        import chardet

        if record := next((name for name in self._members if re.search(r"(?i)mets[^/]*\.xml$", name)), None):
            with self.open(record) as stream:
                text = html.unescape(unquote(stream.read(limits.MAX_DOCUMENT_BYTES).decode(errors="replace")))
            bases = [base for name in names if not (base := name.rpartition(b"/")[2]).isascii()][:8]
            for encoding in ENCODINGS:
                if any(base.decode(encoding, "replace") in text for base in bases):
                    return encoding
        joined = b"\n".join(names)
        # Accents stand among plain letters. A few of them would pass for a character of another script.
        candidates = ENCODINGS if re.search(rb"[\x80-\xff]{3}", joined) else LATIN_ENCODINGS
        return chardet.detect(joined, include_encodings=candidates, no_match_encoding="cp850")["encoding"] or "cp850"


def _parts(name: str) -> list[str]:
    """Without those that would lead out of the ZIP when joined to its path, as a drive does on Windows."""
    parts = [part for part in re.split(r"[/\\]", re.sub(r"(?<![^/\\])[A-Za-z]:", "/", name)) if part.strip(".")]
    if len(parts) > limits.MAX_FOLDER_DEPTH:
        raise Refusal(f"the ZIP file's folders are nested past the limit of {limits.MAX_FOLDER_DEPTH} deep.")
    return parts


def _count_members(stream: IO[bytes]) -> int:
    """Before zipfile makes an object of each. It goes by the directory's size, whatever count the file claims."""
    end = stream.seek(0, io.SEEK_END)
    start = stream.seek(max(0, end - END_BYTES))
    tail = stream.read()
    at = tail.rfind(b"PK\x05\x06", 0, len(tail) - 18)
    if at < 0:
        raise Refusal(DAMAGED)
    (size,) = struct.unpack_from("<I", tail, at + 12)
    if (zip64 := tail.rfind(b"PK\x06\x06", 0, at)) >= 0 and tail[at - 20 :].startswith(b"PK\x06\x07"):
        at, (size,) = zip64, struct.unpack_from("<Q", tail, zip64 + 40)
    if size > start + at:
        raise Refusal(DAMAGED)
    if size > MAX_DIRECTORY_BYTES:
        return limits.MAX_ZIP_MEMBERS + 1
    stream.seek(start + at - size)
    return stream.read(size).count(b"PK\x01\x02")


@lru_cache(maxsize=2)
def open_zip(path: str, mark: str, process: int) -> Zip:
    """Keyed by process too: a forked child would share its parent's position in the file."""
    return Zip(open(path, "rb"), Budget(os.path.getsize(path)))
