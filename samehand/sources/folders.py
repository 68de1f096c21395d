"""The habits of a folder of scans: what is clutter, what travels with the images, and where their layouts are."""

import os
import re
from collections.abc import Iterator

from samehand.sources import files
from samehand.sources.refusal import Refusal

CLUTTER = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin"}
# An archive may lie among its scans. Its files must not even be opened: closing one drops this process's locks on it.
ARCHIVE_FILE = re.compile(
    r".*\.(sqlite(-\w+)?|lock)|archive\.partial|model-\d+\.(rows|short|graphemes|bigrams|trigrams)"
)
IMAGE_SUFFIX = re.compile(r"(?i)\.(jpe?g|jpe|jfif|png|tiff?|ptif|j2[kc]|jp[2xf]|webp|gif|hei[cf]|avif|bmp|p[bgpn]m)$")
# Other names for what may hold pages, whether or not samehand reads it.
PAGES_SUFFIX = re.compile(
    r"(?i)\.(pdf|zip|cb[zr]|t?gz|bz2|xz|djvu?|sid|jb2|jbig2?|jxr|pcx|tga|xcf|dng|nef|arw|cr[23])$"
)
IMAGE_FOLDERS = ("images", "image", "img", "scans", "master", "masters", "jpg", "jpeg", "tif", "tiff", "jp2")
LAYOUT_FOLDERS = ("page", "alto", "xml", "ocr", "fulltext")  # as Transkribus, Goobi and others export them
RECORD_FOLDERS = ("mets", "metadata", "iiif", "manifests")


def is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in CLUTTER or bool(ARCHIVE_FILE.fullmatch(name))


def is_named_as_image(name: str) -> bool:
    """By an image's suffix, or by none: `0041` and `scan.001` may be anything."""
    return bool(IMAGE_SUFFIX.search(name) or not re.search(r"(?i)\.[a-z]\w*$", name))


def is_meant_as_pages(path: str) -> bool:
    """Of a file that holds none. Catalogues, checksums, logos and programs travel with scans, and are no failure."""
    name = os.path.basename(path)
    if IMAGE_SUFFIX.search(name) or PAGES_SUFFIX.search(name):
        return True
    return is_named_as_image(name) and not re.fullmatch(rb"[^\0]+", files.head(path))  # a README or Makefile is text


def visiting_order(folder: str, names: list[str]) -> list[str]:
    """A METS claims its images, and an image its layout, before either is met alone. Links come after real folders."""
    return sorted(
        names,
        key=lambda name: (
            os.path.islink(os.path.join(folder, name)),
            (name.lower() in LAYOUT_FOLDERS) - (name.lower() in RECORD_FOLDERS),
        ),
    )


def layouts_near(folder: str, names: list[str], folders: list[str]) -> dict[str, str]:
    """XML files that may describe this folder's images, by lower-case stem: beside them, below them or next door."""
    parent = os.path.dirname(folder)
    found: dict[str, str] = {}
    places = [(folder, names)]
    places += [_listed(folder, name) for name in sorted(folders, reverse=True) if name.lower() in LAYOUT_FOLDERS]
    if _holds_images_only(os.path.basename(folder)):
        places += [_listed(parent, spelt) for name in LAYOUT_FOLDERS for spelt in (name, name.upper())]
    for place, listed in places:
        for name in listed:
            if name.lower().endswith(".xml") and not is_clutter(name):
                found.setdefault(_described_stem(name), os.path.join(place, name))
    return found


def layout_for(name: str, layouts: dict[str, str]) -> str:
    if not (layouts and is_named_as_image(name)):
        return ""
    stem, suffix = os.path.splitext(name.lower())
    return layouts.get(stem) or layouts.get(stem + suffix, "")


def layout_beside(image: str) -> str:
    """The same search for one image, without listing a folder that may hold a hundred thousand."""
    folder, name = os.path.split(image)
    stem = os.path.splitext(name)[0]
    if not is_named_as_image(name):
        return ""
    names = [stem + ending for ending in (".xml", ".XML", ".page.xml", ".alto.xml", "_page.xml", "_alto.xml")]
    homes = [folder, os.path.dirname(folder)] if _holds_images_only(os.path.basename(folder)) else [folder]
    below = [os.path.join(home, spelt) for home in homes for kind in LAYOUT_FOLDERS for spelt in (kind, kind.upper())]
    places = [place for place in [folder, *below] if os.path.isdir(place) or not os.path.isdir(folder)]
    candidates = (os.path.join(place, each) for place in places for each in [*names, name + ".xml"])
    return next(filter(files.exists, candidates), "")


def images_named_by(layout: str, image: str) -> Iterator[str]:
    """Where a layout's image may be. The name that it gives is often a path on its producer's machine."""
    folder, name = os.path.split(layout)
    relative = os.path.normpath(image.replace("\\", "/"))
    stem = os.path.splitext(name)[0]
    names = [
        os.path.basename(relative),
        *(stem + suffix for suffix in (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".jp2")),
    ]
    if not os.path.isabs(relative) and not relative.startswith(".."):
        names.insert(0, relative)
    for each in names:
        for home in (folder, os.path.dirname(folder), os.path.join(os.path.dirname(folder), "images")):
            yield os.path.join(home, each)


def _holds_images_only(name: str) -> bool:
    """Only such a folder shares its parent with its layouts. Elsewhere, 0001.xml next door is another volume's."""
    return name.lower() in IMAGE_FOLDERS


def _described_stem(name: str) -> str:
    stem = name.lower().removesuffix(".xml")
    return stem[:-5] if stem.endswith((".page", ".alto", "_page", "_alto")) else stem


def _listed(parent: str, name: str) -> tuple[str, list[str]]:
    folder = os.path.join(parent, name)
    try:
        return folder, files.children(folder)[0]
    except (OSError, Refusal):
        return folder, []
