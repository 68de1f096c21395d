"""Links in manifests and METS files, and what the document that holds them is allowed to reach."""

import os
import unicodedata
from dataclasses import dataclass, field
from urllib.parse import unquote, urljoin, urlsplit

from samehand.addresses import is_url
from samehand.sources import files
from samehand.sources.page_source import PageSource
from samehand.sources.refusal import Refusal, Unreadable

ANY_SERVER = "*"


@dataclass(frozen=True)
class Reference:
    location: str
    trusted: tuple[str, ...]


@dataclass(frozen=True)
class Linked:
    """What a manifest, collection or METS holds."""

    pages: list[PageSource | Unreadable] = field(default_factory=list)
    members: list[Reference] = field(default_factory=list)  # other such documents
    next: Reference | None = None  # the rest of a paged collection
    files: set[str] = field(default_factory=set)  # every local file that it speaks for


@dataclass(frozen=True)
class Origin:
    """Where a document came from. The user's own file may point anywhere; one from a server or a ZIP may not."""

    source: str
    base: str  # what its links are relative to: the source, after any redirection
    trusted: tuple[str, ...]
    confined_to: str = ""  # the ZIP that holds it

    @classmethod
    def of_file(cls, path: str) -> "Origin":
        if os.path.isfile(path):
            return cls(path, path, (ANY_SERVER,))
        outer = path
        while not os.path.exists(outer):
            outer = os.path.dirname(outer)
        return cls(path, path, (), confined_to=outer)

    def resolve(self, link: str) -> str:
        link = link.strip()
        if not link:
            raise Refusal("it has a link with no address.")
        if is_url(self.base):
            link = urljoin(self.base, link)
            if not is_url(link):
                raise Refusal(f"a remote document may link only to http and https addresses, not to {link}.")
        if is_url(link):
            return link
        spellings = [link.replace("\\", "/")]
        if link.lower().startswith("file:"):
            path = files.path_in_url(link)
            spellings = [path.removeprefix("//"), path]  # some write file://images/1.tif for a relative path
        elif len(urlsplit(link).scheme) > 1:
            raise Refusal(f"{link} is neither a file nor an http or https address.")
        spellings += [unquote(each) for each in spellings]  # written by turns as paths and as URLs
        spellings += [unicodedata.normalize(form, each) for each in spellings for form in ("NFC", "NFD")]
        folder = os.path.dirname(self.base)
        paths = [os.path.normpath(os.path.join(folder, each)) for each in dict.fromkeys(spellings)]
        if self.confined_to and not (paths := [path for path in paths if path.startswith(self.confined_to + os.sep)]):
            raise Refusal(f"a document in a ZIP file may not link to {link}, which is outside it.")
        return next(filter(files.exists, paths), paths[0]) if len(paths) > 1 else paths[0]

    @staticmethod
    def mark(location: str) -> str:
        """What a linked file adds to its page's stamp. A server is not asked: its addresses are taken to be lasting."""
        return f"+{files.mark(location)}" if location and not is_url(location) and files.exists(location) else ""


def server_of(url: str) -> str:
    """Host and port. The two standard ports count as one, since servers redirect from http to https."""
    parts = urlsplit(url)
    return (parts.hostname or "") + ("" if parts.port in (None, 80, 443) else f":{parts.port}")
