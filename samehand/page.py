"""What an archive knows about a page, apart from its handwriting."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

from samehand import writer_names

WriterFrom = Literal["person", "catalogue", "inferred"]
Status = Literal["indexed", "skipped", "failed"]

# The page number under which a file that could not even be listed is kept.
WHOLE_FILE = 0
# The fields of a page that a catalogue sets, and those that reading its scan does.
CATALOGUE_FIELDS = ("catalogue", "catalogued_as", "fields", "writer", "collection", "shelfmark", "date_from", "date_to")
TRACED_FIELDS = (
    *("status", "reason", "ingested", "ink_version", "ink_key", "traced", "picture", "picture_hash"),
    *("width", "height", "amount", "hands", "text"),
)
# Those that grouping and people's decisions set. Reading a page again leaves them alone.
GROUP_FIELDS = ("group", "group_name", "decided_writer", "decided_key", "rejected_writers")


def page_id(source: str, page: int) -> str:
    """A digest of a place. It is a page's id only if the page was ingested in format 2: later ids come from content."""
    return hashlib.sha256(f"{page}\t{source}".encode(errors="surrogateescape")).hexdigest()[:20]


def decades_of(years: str | None) -> range:
    """Each that `Page.years` reaches into."""
    return range(int(years[:3]) * 10, int(years[5:]) + 1, 10) if years else range(0)


@dataclass(frozen=True, kw_only=True)
class Page:
    """Every field is plain JSON: `Page(**vars(page))` is the page again."""

    id: str  # never changes, wherever the page goes
    source: str  # absolute path or URL
    page: int  # from 1, or WHOLE_FILE
    volume: str = ""  # the shelfmark, or else the manifest, METS file, PDF, TIFF or folder
    label: str = ""  # such as a folio number
    link: str = ""  # back to the holding library
    origin: dict[str, Any] = field(default_factory=dict)  # the PageSource; empty for bytes and arrays
    stamp: str = ""  # changes when the source does
    since: str = ""  # as in Place
    pixels: int = 0
    other_places: list[dict[str, Any]] = field(default_factory=list)  # the fields above are of its first place
    aliases: list[str] = field(default_factory=list)  # the ids of pages that were found to be this one
    added: str = ""  # when the ingest that first read it began

    status: Status = "indexed"
    reason: str | None = None
    ingested: str = ""  # ISO 8601, UTC
    sha256: str = ""  # of the file's bytes
    fingerprint: str = ""  # of those bytes and the page's place among them: the same under any file name
    ink_version: int = 0
    ink_key: str = ""  # changes when the outlines do: with the scan, its mask or the ink version
    traced: str = ""  # the fingerprint of the scan that the outlines are from
    picture: str = ""  # a digest of that scan's thumbnail: the same in any file that holds those pixels
    picture_hash: list[int] = field(default_factory=list)  # as `pictures.perceptual_hash` gives it
    width: int = 0  # of the upright page, in pixels
    height: int = 0
    amount: float = 0.0  # length of outline, in writing sizes
    hands: list[list[int]] = field(default_factory=list)  # x, y, w, h of each hand, if there is more than one
    text: str = ""  # transcription

    catalogue: str = ""  # the file that the next fields came from, if any
    catalogued_as: str = ""  # the `Place.name` that its row matched
    fields: dict[str, str] = field(default_factory=dict)
    writer: str | None = None
    collection: str | None = None
    shelfmark: str | None = None
    date_from: str | None = None  # YYYY-MM-DD, the first and last day that the date allows
    date_to: str | None = None

    group: str | None = None
    group_name: str | None = None  # given by a person, perhaps before this page joined
    # What the log of decisions says of this very page.
    decided_writer: str | None = None
    decided_key: str | None = None
    rejected_writers: list[str] = field(default_factory=list)  # keys
    matched: bool = False  # its nearest neighbours have been verified
    alone: bool = False  # a grouping has looked for other pages in its hand, and found none

    @property
    def catalogue_key(self) -> str | None:
        """Of the catalogue's writer, unless a person has taken the page away from that writer."""
        key = writer_names.writer_key(self.writer, self.shelfmark) if self.writer else None
        return None if key in self.rejected_writers else key

    @property
    def attested_writer(self) -> str | None:
        """By a person's decision about this very page, or else by the catalogue. Only this name is evidence."""
        return self.decided_writer or (self.writer if self.catalogue_key else None)

    @property
    def writer_key(self) -> str | None:
        """Equal for the pages whose `attested_writer` is one person."""
        return self.decided_key or self.catalogue_key

    @property
    def named_writer(self) -> str | None:
        """The name that stands."""
        return self.attested_writer or self.group_name

    @property
    def writer_from(self) -> WriterFrom | None:
        if self.attested_writer:
            return "person" if self.decided_writer else "catalogue"
        return "inferred" if self.group_name else None

    @property
    def candidate_writer(self) -> str:
        """The same for pages that are taken to be in one hand, named or not."""
        key = self.writer_key or (self.group_name and writer_names.writer_key(self.group_name, self.shelfmark))
        return f"writer {key}" if key else f"group {self.group or self.id}"

    @property
    def years(self) -> str | None:
        """The first and last that its date allows, as in "1440/1460"."""
        return f"{self.date_from[:4]}/{self.date_to[:4]}" if self.date_from and self.date_to else None

    @property
    def decade(self) -> str | None:
        """Of the middle of its date: "1820" for 1823."""
        if not (self.date_from and self.date_to):
            return None
        return str((int(self.date_from[:4]) + int(self.date_to[:4])) // 20 * 10)
