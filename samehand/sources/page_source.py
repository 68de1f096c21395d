"""Where one page is, in enough detail for another process or machine to read it."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class PageSource:
    source: str  # absolute path or URL of the image, PDF, METS or manifest; a ZIP is spelt like a folder
    page: int  # from 1, within the source
    volume: str
    stamp: str  # changes when the page may have; costs no reading of the scan
    pages: int = 1  # how many the source has
    label: str = ""  # folio or page number as the library gives it
    link: str = ""  # where the library shows the page: its home page, its permanent address or else its canvas
    metadata: dict[str, str] = field(default_factory=dict)
    image: str = ""  # the image's file or URL, where a METS or manifest points to one
    service: str = ""  # its IIIF image service
    layout: str = ""  # its ALTO or PAGE file
    trusted: tuple[str, ...] = ()  # servers that may be asked although their address is private
    canvas: str = ""  # its IIIF canvas's id, which need not lead anywhere
    region: str = ""  # the part of the image that is the page, and its turn, as the IIIF Image API spells them
    rotation: str = ""

    @property
    def location(self) -> str:
        """The file or URL that holds the pixels."""
        return self.image or self.service or self.source

    @property
    def part(self) -> int:
        """The page's number within that file."""
        return 1 if self.image or self.service else self.page

    def to_json(self) -> dict[str, Any]:
        required = ("source", "page", "volume", "stamp")
        return {name: value for name, value in vars(self).items() if value or name in required}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "PageSource":
        return cls(**{**record, "trusted": tuple(record.get("trusted", ()))})
