"""ZIP files as folders. Nothing is unpacked under a name that the ZIP chose."""

import io
import shutil
import tempfile
import zipfile
from collections import defaultdict
from functools import lru_cache
from typing import IO

from samehand.sources import limits
from samehand.sources.kinds import NOT_AN_IMAGE, NotPages
from samehand.sources.refusal import Refusal

IN_MEMORY_BYTES = 64 * limits.MB
ENCRYPTED = 1  # bit of a member's flags
OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}  # spreadsheets and text documents are ZIP files too


class Zip:
    def __init__(self, file: str | IO[bytes], outer: "Zip | None" = None) -> None:
        self._depth: int = outer._depth + 1 if outer else 1
        if self._depth > limits.MAX_ZIP_DEPTH:
            raise Refusal(f"ZIP files are nested past the limit of {limits.MAX_ZIP_DEPTH} deep. Unpack the outer one.")
        try:
            self._zip = zipfile.ZipFile(file)
        except zipfile.BadZipFile:
            raise Refusal("the ZIP file is damaged or truncated. Copy or download it again.") from None
        self._members: dict[str, zipfile.ZipInfo] = {}
        self._folders: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
        self._inner: tuple[str, Zip] | None = None
        self._counted: set[str] = set()
        for member in self._zip.infolist():
            parts = [part for part in member.filename.replace("\\", "/").split("/") if part not in ("", ".", "..")]
            if parts and not member.is_dir():
                self._members["/".join(parts)] = member
                for depth, part in enumerate(parts):
                    self._folders["/".join(parts[:depth])][depth < len(parts) - 1].add(part)
        if OFFICE_PARTS & self._members.keys():
            raise NotPages(NOT_AN_IMAGE)
        self._unpacked = sum(member.file_size for member in self._members.values())
        self._outermost: Zip = outer._outermost if outer else self
        self._allowed = max(limits.UNPACKING_ALLOWANCE, limits.MAX_PACKING_RATIO * self._zip.start_dir)
        self._check_ratio(self._unpacked)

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
            latest = name, Zip(self.unpack(name), self)
            # Inner files count against the outermost one, or many modest ZIPs in one would add up without a bound.
            key = f"{self._depth}/{name}/{self.mark(name)}"
            if key not in self._outermost._counted:
                self._outermost._check_ratio(self._outermost._unpacked + latest[1]._unpacked)
                self._outermost._unpacked += latest[1]._unpacked
                self._outermost._counted.add(key)
            self._inner = latest
        return latest[1]

    def _check_ratio(self, unpacked: int) -> None:
        if unpacked > self._allowed:
            raise Refusal(
                f"the ZIP file unpacks to {unpacked / limits.GB:.1f} GB, past the limit of "
                f"{limits.MAX_PACKING_RATIO} times its size. If you trust it, unpack it and use the folder."
            )


@lru_cache(maxsize=2)
def open_zip(path: str, mark: str, process: int) -> Zip:
    """Keyed by process too: a forked child would share its parent's position in the file."""
    return Zip(path)
