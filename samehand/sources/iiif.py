"""IIIF Presentation 2 and 3: manifests, collections and canvases, as pages."""

import hashlib
import html
import re
from typing import Any

from samehand.sources.kinds import NotPages
from samehand.sources.links import Linked, Origin, Reference
from samehand.sources.page_source import PageSource
from samehand.sources.refusal import Refusal, Unreadable

LONGEST_VALUE = 2000  # characters: a volume's metadata is stored with each of its pages

Node = dict[str, Any]


def read_iiif(document: Node, origin: Origin) -> Linked:
    kind = _type(document)
    if kind in ("Collection", "CollectionPage"):
        return _collection(document, origin)
    if kind == "Manifest":
        return _manifest(document, origin)
    if kind == "Canvas":
        return _manifest({"items": [document]}, origin)
    if _is_image_service(document) and "width" in document:
        # The address that answered is used, as the one that a server states is often wrong behind a proxy.
        service = origin.base.removesuffix("/info.json") if origin.base.startswith("http") else _id(document)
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


def _manifest(document: Node, origin: Origin) -> Linked:
    sequences = _nodes(document, "sequences")  # later ones put the same canvases in other orders
    canvases = _nodes(sequences[0], "canvases") if sequences else _nodes(document, "items")
    if not any(map(_painted_image, canvases)):
        raise Refusal("the manifest has no page images (it may be of sound or video).")
    shared = {"title": _text(document.get("label")), **_metadata(document)}
    linked = Linked()
    for number, canvas in enumerate(canvases, 1):
        label = _text(canvas.get("label"))
        try:
            if (body := _painted_image(canvas)) is None:
                raise Refusal(f"the canvas{f' “{label}”' if label else ''} has no image.")
            services = [_id(each) for each in _nodes(body, "service") if _is_image_service(each) and _id(each)]
            service = origin.resolve(services[0]).removesuffix("/info.json").rstrip("/") if services else ""
            image = origin.resolve(_id(body)) if _id(body) or not service else ""
            stamp = _stamp(service or image) + origin.mark(image)
        except Refusal as error:
            linked.pages.append(Unreadable(origin.source, str(error), number))
            continue
        linked.files.add(image)
        linked.pages.append(
            PageSource(
                origin.source,
                number,
                origin.source,
                stamp,
                len(canvases),
                label=label,
                link=_id(canvas) if _id(canvas).startswith(("http://", "https://")) else "",
                metadata={key: value for key, value in (shared | _metadata(canvas)).items() if value},
                image=image,
                service=service,
                trusted=origin.trusted,
            )
        )
    return linked


def _painted_image(canvas: Node) -> Node | None:
    """The image of the whole canvas, rather than of a detail laid over it; of a choice, the default."""
    annotations = _nodes(canvas, "images") or [
        each
        for page in _nodes(canvas, "items")
        for each in _nodes(page, "items")
        if "painting" in str(each.get("motivation", "painting"))
    ]
    for annotation in sorted(annotations, key=lambda each: "xywh=" in str(each.get("on") or each.get("target"))):
        bodies = _nodes(annotation, "resource") or _nodes(annotation, "body")
        while bodies:
            body = bodies.pop(0)
            if inner := [each for key in ("default", "item", "items", "full", "source") for each in _nodes(body, key)]:
                bodies = inner + bodies
            elif _type(body) in ("Image", "") and (_id(body) not in ("", "rdf:nil") or "service" in body):
                return body
    return None


def _is_image_service(service: Node) -> bool:
    described = " ".join(str(service.get(key, "")) for key in ("type", "@type", "@context", "profile", "protocol"))
    return bool(re.search(r"ImageService|iiif\.io/api/image|iiif/image-api|^\s*level[012]\s*$", described))


def _metadata(node: Node) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in _nodes(node, "metadata"):
        label, value = _text(pair.get("label")).lower(), _text(pair.get("value"))
        if label and value:
            found[label] = (f"{found[label]}; {value}" if label in found else value)[:LONGEST_VALUE]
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
    return " ".join("; ".join(texts).split())[:LONGEST_VALUE]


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
