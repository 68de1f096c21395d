"""METS: the pages in their order, from the best group of images, with their layouts and MODS description."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from samehand.addresses import is_url
from samehand.sources import files
from samehand.sources.folders import IMAGE_SUFFIX
from samehand.sources.kinds import NotPages
from samehand.sources.links import Linked, Origin, Reference
from samehand.sources.page_source import PageSource
from samehand.sources.refusal import Refusal, Unreadable

HREF = "{http://www.w3.org/1999/xlink}href"
# What the names of file groups say about their images, worst first; any other name comes between the last two.
GROUP_RANKS = (
    (r"THUMB|TEASER|PREVIEW|ICON", 0),
    (r"\bMIN\b|SMALL|LOW", 1),
    (r"BIN|CROP|DESKEW|DEWARP|DENOISE|DESPECK|SEG", 2),
    (r"MAX|MASTER|ORIGINAL|ARCHIV|PRESERVATION|PRESENTATION|LARGE|HIGH|^OCR-D-IMG$", 4),
)
ORDINARY_RANK = 3
MODS_FIELDS = {
    "title": "{*}titleInfo/{*}title",
    "shelfmark": "{*}location//{*}shelfLocator",
    "repository": "{*}location/{*}physicalLocation",
    "collection": "{*}relatedItem[@type='series']/{*}titleInfo/{*}title",
    "language": "{*}language/{*}languageTerm",
    "identifier": "{*}identifier",
    "abstract": "{*}abstract",
}


@dataclass(frozen=True)
class File:
    group: str
    location: str
    is_image: bool
    is_layout: bool
    refusal: str = ""  # why its link may not be followed


def read_mets(root: Any, origin: Origin) -> Linked:
    """A METS file, or an OAI-PMH answer: each record in it is a volume, and their pages are numbered on."""
    records = list(root.iter("{*}mets"))
    if not records:
        raise NotPages("this OAI-PMH answer holds no METS record. Ask for metadataPrefix=mets.")
    token = root.findtext(".//{*}resumptionToken", "").strip()
    rest = f"{origin.base.partition('?')[0]}?verb=ListRecords&resumptionToken={quote(token, safe='')}"
    linked = Linked(next=Reference(rest, origin.trusted) if token and is_url(origin.base) else None)
    for number, record in enumerate(records, 1):
        name = record.xpath("normalize-space(../../*[local-name()='header']/*[local-name()='identifier'])") or number
        _add_volume(linked, record, origin, f"{origin.source}#{name}" if len(records) > 1 else origin.source)
    if not (linked.pages or linked.members or linked.next):
        raise Refusal("the METS file has no page images.")
    count = len(linked.pages)
    return replace(linked, pages=[replace(p, pages=count) if isinstance(p, PageSource) else p for p in linked.pages])


def _add_volume(linked: Linked, root: Any, origin: Origin, volume: str) -> None:
    by_id = {element.get("ID"): _file(element, origin) for element in root.iterfind("{*}fileSec//{*}file")}
    divisions = _page_divisions(root, by_id)
    if not divisions:  # no map of the pages: the files are in their order
        groups: dict[str, list[tuple[Any, list[File]]]] = defaultdict(list)
        for file in by_id.values():
            if file.is_image:
                groups[file.group].append(({}, [file]))
        divisions = max(groups.values(), key=lambda pages: _merit([file for _, (file,) in pages]), default=[])
    if not divisions:
        linked.members.extend(Reference(origin.resolve(_link(each)), origin.trusted) for each in root.iter("{*}mptr"))
        return

    images = defaultdict(list)
    for file in (file for _, own in divisions for file in own if file.is_image):
        images[file.group].append(file)
    merit = {group: _merit(members) for group, members in images.items()}
    metadata, link = _description(root), root.findtext(".//{*}links/{*}presentation", "").strip()
    linked.files.update(file.location for file in by_id.values())
    for number, (division, own) in enumerate(divisions, len(linked.pages) + 1):
        best = max((merit[file.group] for file in own if file.is_image), default=None)
        equals = [file for file in own if file.is_image and merit[file.group] == best]
        image = max(equals, key=lambda file: _merit([file])) if len(equals) > 1 else next(iter(equals), None)
        if image is None or image.refusal:
            linked.pages.append(Unreadable(origin.source, image.refusal if image else "the page has no image.", number))
            continue
        layout = _layout(own)
        stamp = hashlib.sha256(f"{image.location} {layout}".encode()).hexdigest()[:16]
        page_link = next(filter(is_url, [*division.get("CONTENTIDS", "").split(), link]), "")
        linked.pages.append(
            PageSource(
                origin.source,
                number,
                volume,
                stamp + origin.mark(image.location) + origin.mark(layout),
                label=(division.get("ORDERLABEL") or division.get("LABEL") or "").strip(" -"),
                link=page_link,
                metadata=metadata,
                image=image.location,
                layout=layout,
                trusted=origin.trusted,
            )
        )


def _file(element: Any, origin: Origin) -> File:
    groups, places = list(element.iterancestors("{*}fileGrp")), element.findall("{*}FLocat")
    # A use may be stated for a group, a file or one copy of it. Some groups have only their ID to tell it.
    uses = [next(filter(None, (each.get("USE") for each in level)), "") for level in (groups, [element, *places[:1]])]
    group = " ".join(filter(None, uses)) or next(filter(None, (each.get("ID") for each in groups)), "")
    link = _link(places[0]) if places else ""
    media = element.get("MIMETYPE", "").lower()
    is_image = media.startswith("image/") or bool(IMAGE_SUFFIX.search(link))
    is_layout = not is_image and "tei" not in media and ("xml" in media or link.lower().endswith(".xml"))
    try:
        return File(group.upper(), origin.resolve(link), is_image and bool(link), is_layout)
    except Refusal as error:
        return File(group.upper(), "", is_image, False, str(error))


def _link(element: Any) -> str:
    return str(element.get(HREF) or element.get("href") or element.get("LOCREF") or "")  # the last is METS 2's


def _page_divisions(root: Any, by_id: dict[str, File]) -> list[tuple[Any, list[File]]]:
    """Each page of the physical map with its files, in the stated order, or failing that the written one."""
    maps = sorted(root.iter("{*}structMap"), key=lambda each: each.get("TYPE", "").upper() != "PHYSICAL")
    for structure in maps:
        pages = []
        for division in structure.iter("{*}div"):
            pointers = [each for pointer in division.iterfind("{*}fptr") for each in pointer.iter()]
            own = [by_id[each.get("FILEID")] for each in pointers if each.get("FILEID") in by_id]
            is_leaf = division.find("{*}div") is None  # a volume's own image is its cover picture
            if is_leaf and (division.get("TYPE", "").lower() == "page" or any(file.is_image for file in own)):
                pages.append((division, own))
        if any(file.is_image for _, own in pages for file in own):
            with suppress(TypeError, ValueError):
                orders = [int(division.get("ORDER")) for division, _ in pages]
                if len(set(orders)) == len(orders):  # else it starts again in each part
                    pages.sort(key=lambda page: int(page[0].get("ORDER")))
            return pages
    return []


def _merit(images: list[File]) -> tuple[bool, bool, int, bool, int]:
    """Order groups: not thumbnails, within reach, the least derived, on disk, and then the largest files."""
    rank = next((rank for pattern, rank in GROUP_RANKS if re.search(pattern, images[0].group)), ORDINARY_RANK)
    sample = [file.location for file in images[:: max(1, len(images) // 4)] if file.location]
    on_disk = [location for location in sample if not is_url(location) and files.exists(location)]
    within_reach = bool(on_disk) or any(map(is_url, sample))
    size = max((int(files.mark(location).partition("-")[0]) for location in on_disk), default=0)
    return rank > 0, within_reach, ORDINARY_RANK + 2 if on_disk and rank >= ORDINARY_RANK else rank, bool(on_disk), size


def _layout(own: list[File]) -> str:
    """Ground truth if there is any; else the latest, since each step of a workflow adds a group."""
    usable = [file for file in own if file.is_layout and (is_url(file.location) or files.exists(file.location))]
    best = max(reversed(usable), key=lambda file: bool(re.search(r"\bGT\b", file.group)), default=None)
    return best.location if best else ""


def _description(root: Any) -> dict[str, str]:
    records = {section.get("ID"): section.find(".//{*}mods") for section in root.iter("{*}dmdSec", "{*}md")}
    # The record of the outermost division that has one is the volume's; others describe its chapters.
    named = [
        name for division in root.iter("{*}div") for name in (division.get("DMDID") or division.get("MDID", "")).split()
    ]
    mods = next((records[name] for name in (*named, *records) if records.get(name) is not None), None)
    if mods is None:
        return {}
    found = {name: " ".join(mods.findtext(path, "").split()) for name, path in MODS_FIELDS.items()}
    found["credit"] = root.findtext(".//{*}rights/{*}owner", "").strip()
    names = [" ".join(part.text or "" for part in name.iterfind("{*}namePart")) for name in mods.iterfind("{*}name")]
    found["names"] = "; ".join(filter(None, names))
    for event in mods.iterfind("{*}originInfo"):
        if event.get("eventType") != "digitization" and event.find("{*}dateCaptured") is None:
            dates = event.findall("{*}dateCreated") or event.findall("{*}dateIssued")
            ends = [date.text.strip() for date in dates if date.text and date.get("point")]
            exact = max((date.text.strip() for date in dates if date.text), key=len, default="")
            found["date"] = found.get("date") or " to ".join(ends) or exact
            found["place"] = found.get("place") or event.findtext("{*}place/{*}placeTerm[@type='text']", "").strip()
    return {name: value for name, value in found.items() if value}
