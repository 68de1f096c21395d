"""Find the pages that a catalogue means by a path, a name or a stem, or by a whole PDF, manifest or folder."""

import os
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol
from urllib.parse import unquote

SCAN_SUFFIX = re.compile(r"\.(jpe?g|png|tiff?|jp[2fx]|j2k|webp|hei[cf]|avif|gif|bmp|pdf|zip|xml|json)$")
AFTER_A_NAME = re.compile(rf"[|\n]|({SCAN_SUFFIX.pattern[:-1]})\s*[;,]", re.IGNORECASE)
# Words that tell a folder of masters from the folder of their derivatives.
RENDITION = re.compile(
    r"(?<![a-z])(?:tiff?|jpe?g|jp2|png|master|original|preservation|archival|derivative|access|web)s?(?![a-z])"
)
FILE, FILE_STEM, FOLDER = range(3)  # what a name is tried as, in this order
OWN_IMAGE = 1000  # closer than any folder's depth


class Located(Protocol):
    """A page. If it also has a `location`, the image that its METS or manifest points to, that name finds it too."""

    @property
    def source(self) -> str: ...

    @property
    def page(self) -> int: ...


@dataclass(slots=True)
class Target:
    """A file or folder that holds pages."""

    path: str
    closeness: int
    is_folder: bool = False
    pages: list[int] = field(default_factory=list)  # indices into the pages given

    @property
    def folders(self) -> tuple[str, ...]:
        return _folder_parts(self.path.rpartition("/")[0] or os.path.dirname(self.path))

    @property
    def sheet(self) -> tuple[str, ...]:
        """The same for a master and its derivatives: images with one stem, side by side or in `tiff/` and `jpg/`."""
        stem, suffix = os.path.splitext(os.path.basename(self.path))
        if self.is_folder or suffix.lower() in (".pdf", ".zip", ".xml", ".json"):
            return (self.path,)
        return *filter(None, (RENDITION.sub("", folder).strip(" _-") for folder in self.folders)), stem


class PageNames:
    """Names are compared from their end, without regard to case or to the kind of slash.

    So `box 2/001.jpg`, `D:\\Scans\\Box 2\\001.tif` and `001` all find /data/box 2/001.jpg, unless they fit another
    file as well.
    """

    def __init__(self, pages: Sequence[Located], home: str) -> None:
        self._pages = pages
        self._home = os.path.realpath(home)
        self._targets: dict[str, Target] = {}
        self._composed: dict[str, list[Target]] = {}  # by path in NFC, which is how a cell is read
        self._named: list[dict[str, list[Target]]] = [{}, {}, {}]  # for FILE, FILE_STEM and FOLDER
        self._by_parent: dict[tuple[int, str], dict[tuple[str, ...], list[Target]]] = {}
        self._expected: set[str] = set()
        self._endings: dict[int, Counter[tuple[str, ...]]] = {}
        in_folder: dict[str, list[int]] = defaultdict(list)
        for index, page in enumerate(pages):
            self._target(page.source).pages.append(index)
            if (image := getattr(page, "location", page.source)) != page.source:
                self._target(image, closeness=OWN_IMAGE).pages.append(index)
            in_folder[os.path.dirname(page.source)].append(index)
        for folder, indices in in_folder.items():
            while os.path.basename(folder):
                self._target(folder, is_folder=True).pages.extend(indices)
                folder = os.path.dirname(folder)

    def expect(self, names: Iterable[str]) -> None:
        """All of a catalogue's names. It may cover boxes that are not yet ingested, whose files have the same names."""
        self._expected, self._endings = set(names), {}

    def split(self, cell: str) -> list[str]:
        """The names in a cell. It is a list only if it is not itself a name: files have commas too."""
        # A list of paths would pass for its last, since paths are compared from the end.
        folders = cell.replace("\\", "/").rpartition("/")[0]
        if not re.search(r"[|;,\n]", cell) or (not AFTER_A_NAME.search(folders) and self.find(cell)):
            return [cell] if cell else []
        names = AFTER_A_NAME.sub(r"\1\n", cell).split("\n")
        pieces = (piece for name in names for piece in ([name] if self.find(name.strip()) else re.split("[;,]", name)))
        return [piece.strip() for piece in pieces if piece.strip()]

    def find(self, name: str) -> list[Target]:
        """What a name fits best. Targets that are not one `sheet` mean that it is ambiguous."""
        return self._find(name) or (self._find(unquote(name)) if "%" in name else [])

    def _find(self, name: str) -> list[Target]:
        relative = unicodedata.normalize("NFC", os.path.normpath(f"{self._home}/{name}".replace("\\", "/")))
        if name and (exact := self._composed.get(name) or self._composed.get(relative)):
            return exact
        parts = _parts(name)
        if not parts:
            return []
        stem = (*parts[:-1], _stem(parts[-1]))
        attempts = [(FILE, parts), (FILE_STEM, stem), (FOLDER, parts)]
        if name.endswith(("/", "\\")):
            attempts = attempts[2:]
        # A full path may be from the machine where the catalogue was made: its beginning need not agree.
        foreign = bool(re.match(r"[/\\~]|[A-Za-z]+:[/\\]", name))
        for kind, wanted in attempts:
            candidates = self._named[kind].get(wanted[-1], [])
            if len(wanted) == 1 and candidates:
                return candidates
            if len(candidates) > 1:
                below_parent = self._with_parent(kind, wanted)
                if foreign and not below_parent and not self._elsewhere(parts, 1):
                    return candidates
                candidates = below_parent
            shared = [_shared_ending(wanted[:-1], target.folders) + 1 for target in candidates]
            most = max(shared, default=0)
            if most == len(wanted) or (most and (foreign or most > 1) and not self._elsewhere(parts, most)):
                return [target for target, count in zip(candidates, shared, strict=True) if count == most]
        return []

    def pages_of(self, target: Target, part: str) -> dict[int, tuple[int, int]]:
        """A target's pages, or those of a long file that `part` ("3", "3-7", "12r") names; each with its closeness."""
        pages = {index: self._pages[index] for index in target.pages}
        if not part or target.is_folder or (len(pages) == 1 and not _is_long(target, *pages.values())):
            return dict.fromkeys(pages, (target.closeness, -len(self._pages)))
        chosen = []
        if re.fullmatch(r"(\d+([-–]\d+)?([,;]|$))+", numbers := re.sub(r"\s|^pp?\.", "", part)):
            spans = [(int(low), int(high or low)) for low, high in re.findall(r"(\d+)(?:[-–](\d+))?", numbers)]
            chosen = [index for index, page in pages.items() if any(low <= page.page <= high for low, high in spans)]
        else:
            chosen = [index for index, page in pages.items() if getattr(page, "label", "").lower() == part.lower()]
        return dict.fromkeys(chosen, (target.closeness, 1 - len(chosen)))

    def _elsewhere(self, parts: tuple[str, ...], shared: int) -> bool:
        """Whether a path that agrees only in its last parts may mean another file: the part that disagrees is another
        folder of this archive, or the catalogue has another path with the same ending."""
        if shared not in self._endings:
            self._endings[shared] = Counter(path[-shared:] for path in set(map(_parts, self._expected)))
        return parts[-shared - 1] in self._named[FOLDER] or self._endings[shared][parts[-shared:]] > 1

    def _with_parent(self, kind: int, wanted: tuple[str, ...]) -> list[Target]:
        """Indexed on first use: ten thousand volumes may each have a 0001.jpg."""
        key = kind, wanted[-1]
        if key not in self._by_parent:
            self._by_parent[key] = defaultdict(list)
            for target in self._named[kind][wanted[-1]]:
                self._by_parent[key][target.folders[-1:]].append(target)
        return self._by_parent[key].get(wanted[-2:-1], [])

    def _target(self, path: str, *, closeness: int = 0, is_folder: bool = False) -> Target:
        if path not in self._targets:
            parts = _parts(path) or ("",)
            target = self._targets[path] = Target(path, closeness or len(parts), is_folder)
            self._composed.setdefault(unicodedata.normalize("NFC", path), []).append(target)
            for kind, name in (
                [(FOLDER, parts[-1])] if is_folder else [(FILE, parts[-1]), (FILE_STEM, _stem(parts[-1]))]
            ):
                self._named[kind].setdefault(name, []).append(target)
        return self._targets[path]


def _parts(path: str) -> tuple[str, ...]:
    if path.startswith(("http://", "https://", "file://")):
        path = unquote(re.sub(r"(\.\w{3,4})\?[^/]*$", r"\1", path))  # 1.jpg?download=1 is 1.jpg
    path = posixpath.normpath(unicodedata.normalize("NFC", path).casefold().replace("\\", "/"))
    return tuple([part for part in path.split("/") if part not in ("", ".", "..")])


_folder_parts = lru_cache(maxsize=1 << 14)(_parts)


def _stem(name: str) -> str:
    """Without the extension; and without leading zeros if it is a number, since spreadsheets drop them."""
    stem = SCAN_SUFFIX.sub("", name)
    return stem.lstrip("0") or "0" if stem.isdigit() else stem


def _shared_ending(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    pairs = enumerate(zip(reversed(a), reversed(b), strict=False))
    return next((count for count, (x, y) in pairs if x != y), min(len(a), len(b)))


def _is_long(target: Target, only: Located) -> bool:
    """Beside a single image, a page column gives its place in the book and selects nothing.

    One page may be all that is given of a long file: the file is cut short, or that page is ingested alone.
    """
    return target.path.lower().endswith(".pdf") or (only.source == target.path and getattr(only, "pages", 1) > 1)
