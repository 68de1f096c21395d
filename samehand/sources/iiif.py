"""IIIF Presentation 2 and 3: manifests, collections and canvases, as pages."""

import hashlib
import html
import re
from collections.abc import Callable
from typing import Any

from samehand.addresses import is_url
from samehand.sources.kinds import NotPages
from samehand.sources.links import Linked, Origin, Reference
from samehand.sources.page_source import PageSource
from samehand.sources.refusal import Refusal, Unreadable, cause_of

MAX_VALUE_LENGTH = 2000  # characters: a volume's metadata is stored with each of its pages

Node = dict[str, Any]
Load = Callable[[str], Node]  # the document at a resolved link


def read_iiif(document: Node, origin: Origin, load: Load) -> Linked:
    kind = _type(document)
    if kind in ("Collection", "CollectionPage"):
        return _collection(document, origin)
    if kind == "Manifest":
        return _manifest(document, origin, load)
    if kind == "Canvas":
        return _manifest({"items": [document]}, origin, load)
    if _is_image_service(document) and "width" in document:
        # The address that answered is used, as the one that a server states is often wrong behind a proxy.
        service = origin.base.removesuffix("/info.json") if is_url(origin.base) else _id(document)
        return Linked([service_page(origin.source, origin.resolve(service), origin.trusted)])
    raise NotPages("this JSON is not a IIIF manifest, collection, canvas or image description.")


def service_page(source: str, service: str, trusted: tuple[str, ...]) -> PageSource:
    volume = service.rpartition("/")[0]
    return PageSource(source, 1, volume, _stamp(service), link=service, service=service, trusted=trusted)


def _collection(document: Node, origin: Origin) -> Linked:
    linked = Linked()
    for member in (item for key in ("members", "collections", "manifests", "items") for item in _nodes(document, key)):
        try:
            linked.members.append(Reference(origin.resolve(_id(member)), origin.trusted))
        except Refusal as error:
            linked.pages.append(Unreadable(origin.source, str(error)))
    # The top of a paged collection has `first`; a page has `next`, and may repeat `first`.
    following = _nodes(document, "next") or ([] if linked.members else _nodes(document, "first"))
    if following:
        return Linked(linked.pages, linked.members, Reference(origin.resolve(_id(following[0])), origin.trusted))
    if not linked.members and not linked.pages and not document.keys() & {"prev", "within", "startIndex"}:
        raise Refusal("the collection is empty.")
    return linked


def _manifest(document: Node, origin: Origin, load: Load) -> Linked:
    sequences = _nodes(document, "sequences")  # later ones put the same canvases in other orders
    canvases = _nodes(sequences[0], "canvases") if sequences else _nodes(document, "items")
    shared = {"title": _text(document.get("label")), **_metadata(document)}
    linked, imageless = Linked(), 0
    for number, canvas in enumerate(canvases, 1):
        label = _text(canvas.get("label"))
        try:
            if (painted := _painted_image(canvas, lambda link: load(origin.resolve(link)))) is None:
                imageless += 1
                raise Refusal(f"the canvas{f' “{label}”' if label else ''} has no image.")
            place = _place(*painted, origin)
        except (Refusal, OSError) as error:
            linked.pages.append(Unreadable(origin.source, cause_of(error), number))
            continue
        linked.files.add(place["image"])
        homepages = (
            each for node in (canvas, document) for key in ("homepage", "related") for each in _nodes(node, key)
        )
        links = [_id(each) for each in homepages if "html" in str(each.get("format", "html"))]
        address = (place["service"] or place["image"]) + place["region"] + place["rotation"]
        linked.pages.append(
            PageSource(
                origin.source,
                number,
                origin.source,
                _stamp(address) + origin.mark(place["image"]),
                len(canvases),
                label=label,
                link=next(filter(is_url, [*links, _id(canvas)]), ""),
                metadata={key: value for key, value in (shared | _metadata(canvas)).items() if value},
                trusted=origin.trusted,
                canvas=_id(canvas),
                **place,
            )
        )
    if imageless == len(canvases):
        raise Refusal("the manifest has no page images (it may be of sound or video).")
    return linked


def _painted_image(canvas: Node, load: Load) -> tuple[Node, Node] | None:
    """The image of the whole canvas, not of a detail laid over it, and its selector. Of a choice, the default."""
    pages = (page if "items" in page or not _id(page) else load(_id(page)) for page in _nodes(canvas, "items"))
    annotations = _nodes(canvas, "images") or [
        each
        for page in pages
        for each in _nodes(page, "items")
        if "painting" in str(each.get("motivation", "painting"))
    ]
    for annotation in sorted(annotations, key=lambda each: "xywh=" in str(each.get("on") or each.get("target"))):
        turn = re.search(r"rotate\((-?[\d.]+)deg\)", str(annotation.get("stylesheet", "")))
        styled = {"rotation": turn[1]} if turn else {}
        bodies = [(body, styled) for body in _nodes(annotation, "resource") or _nodes(annotation, "body")]
        while bodies:
            body, selector = bodies.pop(0)
            selector = selector | next(iter(_nodes(body, "selector")), {})
            if inner := [each for key in ("default", "item", "items", "full", "source") for each in _nodes(body, key)]:
                bodies = [(each, selector) for each in inner] + bodies
            elif _type(body) in ("Image", "") and (_id(body) not in ("", "rdf:nil") or "service" in body):
                return body, selector
    return None


def _place(body: Node, selector: Node, origin: Origin) -> dict[str, Any]:
    """The image and its service, with the region and rotation that a selector or the image's own address gives."""
    link, _, fragment = _id(body).partition("#xywh=")
    fragment = fragment or str(selector.get("value", "")).partition("xywh=")[2]
    region = str(selector.get("region") or fragment.removeprefix("pixel:").replace("percent:", "pct:"))
    rotation = str(selector.get("rotation", ""))
    services = [_id(each) for each in _nodes(body, "service") if _is_image_service(each) and _id(each)]
    if not services and _type(selector) == "ImageApiSelector" and not re.search(r"\.\w{3,4}$", link):
        services, link = [link], ""
    service = origin.resolve(services[0]).removesuffix("/info.json").rstrip("/") if services else ""
    image = origin.resolve(link) if link or not service else ""
    if image and not is_url(image) and origin.mark(image):
        service = ""  # it is on this disk
    request = re.fullmatch(re.escape(service) + r"/((?:pct:)?[\d.,]+|full)/[^/]+/(!?[\d.]+)/[^/]+", image)
    if service and request and request.groups() != ("full", "0"):
        region, rotation, image = region or request[1], rotation or request[2], ""
    region, rotation = "" if region == "full" else region, "" if rotation == "0" else rotation
    return {"image": image, "service": service, "region": region, "rotation": rotation}


def _is_image_service(service: Node) -> bool:
    described = " ".join(str(service.get(key, "")) for key in ("type", "@type", "@context", "profile", "protocol"))
    return bool(re.search(r"ImageService|iiif\.io/api/image|iiif/image-api|^\s*level[012]\s*$", described))


def _metadata(node: Node) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in _nodes(node, "metadata"):
        label, value = _text(pair.get("label")).lower(), _text(pair.get("value"))
        if label and value:
            found[label] = (f"{found[label]}; {value}" if label in found else value)[:MAX_VALUE_LENGTH]
    statements = [_text(each.get("value")) for each in _nodes(node, "requiredStatement")]
    if credit := "; ".join(filter(None, [*statements, _text(node.get("attribution"))])):
        found["credit"] = credit  # the library's condition for showing its images
    if isinstance(node.get("navDate"), str):
        found["navdate"] = node["navDate"][:10]
    return found


def _text(value: Any) -> str:
    """A string, a list, `@value` objects or a language map, as plain text: in English where there is a choice."""
    languages: dict[str, list[str]] = {}
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and "@value" in item:
            item = {item.get("@language") or "none": item["@value"]}
        for language, texts in (item if isinstance(item, dict) else {"none": item}).items():
            listed = texts if isinstance(texts, list) else [texts]
            languages.setdefault(language.partition("-")[0], []).extend(str(t) for t in listed if t is not None)
    texts = languages.get("en") or languages.get("none") or next(iter(languages.values()), [])
    # The specification allows HTML, and says that such a value begins with "<" and ends with ">".
    texts = [html.unescape(re.sub(r"<[^<>]*>", " ", t)) if re.search(r"</\w+>|<br\b", t) else t for t in texts]
    return " ".join("; ".join(texts).split())[:MAX_VALUE_LENGTH]


def _nodes(node: Node, key: str) -> list[Node]:
    """JSON-LD lets one value stand for a list of one, and an address for the object that has it."""
    value = node.get(key) or []
    items = value if isinstance(value, list) else [value]
    return [{"id": item} if isinstance(item, str) else item for item in items if isinstance(item, str | dict)]


def _id(node: Node) -> str:
    return str(node.get("id") or node.get("@id") or "")


def _type(node: Node) -> str:
    return str(node.get("type") or node.get("@type") or "").rpartition(":")[2]


def _stamp(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()[:16]
