"""Exported rows as a IIIF Presentation 3 manifest: one canvas for each."""

import base64
import html
import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote

from more_itertools import chunked

from samehand.addresses import is_url
from samehand.errors import InputError, UsageError
from samehand.page import Page
from samehand.parallel import each_in_order
from samehand.places import at_hand
from samehand.reports.citation import provenance
from samehand.reports.hands import Volume
from samehand.sources.reading import PageSource, picture
from samehand.store.filters import column_field
from samehand.store.interface import Store

# Pixels. Enough to read a hand by, at about 200 KB a page.
LONGEST_SIDE = 1600
# The specification wants http(s) ids, and this name is reserved never to resolve.
UNPUBLISHED = "https://samehand.invalid"
CONTEXT = "http://iiif.io/api/presentation/3/context.json"
MADE = "Made by samehand {version} with model {model} on {date}."
SHOWN = (
    "query",
    "rank",
    "score",
    "verdict",
    "log10_lr",
    "writer",
    "writer_from",
    "group",
    "collection",
    "shelfmark",
    "source",
    "page",
    "sha256",
    "query_sha256",
)


def write_manifest(
    store: Store,
    rows: Iterable[dict[str, Any]],
    file: TextIO,
    *,
    title: str,
    path: Path | None,
    base_url: str | None = None,
    image_url: str | None = None,
    hands: Iterable[Volume] = (),
) -> int:
    """Pages that a library serves point to its images. The others point to `image_url`, with their id for `{id}`; or
    are saved beside the manifest, given the address where its folder will be published; or else are embedded in it."""
    if base_url and not is_url(base_url):
        raise UsageError(f"{base_url}: a base URL starts with http:// or https://.")
    name = path.name if path else "manifest.json"
    root = (base_url or UNPUBLISHED).rstrip("/")
    manifest_id = f"{root}/{quote(name)}"

    def image_of(page: Page) -> dict[str, Any]:
        origin = PageSource.from_json(page.origin) if page.origin else None
        if origin and (served := served_image(origin)):
            return served
        if image_url:
            return {"id": image_url.replace("{id}", page.id), "format": "image/jpeg"}
        if not base_url:
            jpeg = base64.b64encode(picture_of(store, page, origin)).decode()
            return {"id": f"data:image/jpeg;base64,{jpeg}", "format": "image/jpeg"}
        folder = images_folder(path or Path(name))
        if path:
            folder.mkdir(exist_ok=True)
            (folder / f"{page.id}.jpg").write_bytes(picture_of(store, page, origin))
        return {"id": f"{root}/{quote(folder.name)}/{page.id}.jpg", "format": "image/jpeg"}

    def with_pages() -> Iterable[tuple[dict[str, Any], Page]]:
        for batch in chunked(rows, 100):
            pages = store.pages([row["id"] for row in batch])
            yield from ((row, at_hand(pages[row["id"]])) for row in batch if row["id"] in pages)

    head: dict[str, Any] = {"@context": CONTEXT, "id": manifest_id, "type": "Manifest"}
    head |= {"label": text(title), "summary": text(MADE.format(**provenance(store.model_id())))}
    file.write(json.dumps(head)[:-1] + ', "items": [\n')
    count, canvases = 0, {}
    credits: dict[str, None] = {}  # in order, and once each
    pictured = each_in_order(lambda pair: (*pair, image_of(pair[1])), with_pages())
    for count, (row, page, image) in enumerate(pictured, 1):
        record = canvas(f"{manifest_id}/canvas/{count}", row, image) | library_terms(page)
        file.write(("" if count == 1 else ",\n") + json.dumps(record))
        canvases[page.id] = record["id"]
        credits[page.fields.get("credit", "")] = None
    # Viewers show the manifest's statement, and few of them a canvas's.
    structures = {"structures": ranges(f"{manifest_id}/range", hands, canvases)} if hands else {}
    ending = json.dumps(required_statement(*credits) | structures)[1:-1]
    file.write(f"\n]{', ' if ending else ''}{ending}}}\n")
    return count


def ranges(root: str, volumes: Iterable[Volume], canvases: dict[str, str]) -> list[dict[str, Any]]:
    """One for each hand, which holds one for each of its runs of leaves."""
    hands: dict[str, dict[str, Any]] = {}
    for volume in volumes:
        for run in volume.runs:
            new = {"id": f"{root}/{len(hands) + 1}", "type": "Range", "label": text(run.name), "items": []}
            hand = hands.setdefault(run.hand, new)
            hand["items"].append(
                {
                    "id": f"{hand['id']}/{len(hand['items']) + 1}",
                    "type": "Range",
                    "label": text(f"{volume.name}, {run.extent}"),
                    "summary": text(run.grounds),
                    "items": [{"id": canvases[page.id], "type": "Canvas"} for page in run.pages if page.id in canvases],
                }
            )
    return list(hands.values())


def images_folder(manifest: Path) -> Path:
    return manifest.with_name(f"{manifest.stem}-images")


def served_image(origin: PageSource) -> dict[str, Any] | None:
    """Only where a browser is sure to be able to show it, and it is the page as it stands."""
    if origin.region or origin.rotation:
        return None
    if is_url(origin.image) and origin.image.lower().endswith((".jpg", ".jpeg", ".png")):
        return {"id": origin.image}
    if is_url(origin.source) and origin.source.lower().endswith((".jpg", ".jpeg", ".png")):
        return {"id": origin.source}
    return None


def picture_of(store: Store, page: Page, origin: PageSource | None) -> bytes:
    """From the scan or, if that has moved or changed, its stored thumbnail."""
    try:
        if origin:
            picture(origin, LONGEST_SIDE, sha256=page.sha256).save(jpeg := io.BytesIO(), "JPEG", quality=75)
            return jpeg.getvalue()
    except InputError:
        pass
    return store.thumbnails([page.id]).get(page.id, b"")


def canvas(canvas_id: str, row: dict[str, Any], image: dict[str, Any]) -> dict[str, Any]:
    facts = {name: row[name] for name in SHOWN if row.get(name) is not None}
    facts |= {column_field(name): value for name, value in row["fields"].items() if facts.get(name) != value}
    name, place = row["shelfmark"] or os.path.basename(row["source"]), row["label"] or f"page {row['page']}"
    painting = {"id": f"{canvas_id}/image", "type": "Annotation", "motivation": "painting", "target": canvas_id}
    return {
        "id": canvas_id,
        "type": "Canvas",
        "label": text(f"{name}, {place}"),
        "width": row["width"],
        "height": row["height"],
        "metadata": [{"label": text(name), "value": text(inert(str(value)))} for name, value in facts.items()],
        "items": [
            {
                "id": f"{canvas_id}/page",
                "type": "AnnotationPage",
                "items": [painting | {"body": {"type": "Image", **image}}],
            }
        ],
    }


def library_terms(page: Page) -> dict[str, Any]:
    """Where the holding library shows the page, and what it requires to be shown with it."""
    terms = required_statement(page.fields.get("credit", ""))
    if is_url(page.link) and page.link != page.origin.get("canvas"):  # a canvas's id need not lead anywhere
        terms["homepage"] = [{"id": page.link, "type": "Text", "label": text("At the holding library")}]
    return terms


def required_statement(*credits: str) -> dict[str, Any]:
    values = [inert(credit) for credit in credits if credit]
    return {"requiredStatement": {"label": text("Credit"), "value": {"none": values}}} if values else {}


def text(value: str) -> dict[str, list[str]]:
    return {"none": [value]}


def inert(value: str) -> str:
    """Viewers take a metadata value for HTML. Escaped and wrapped, a catalogue's text is shown as it is."""
    return f"<span>{html.escape(value)}</span>" if "<" in value else value
