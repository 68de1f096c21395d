"""Parse XML and JSON that others wrote."""

import json
import re
from typing import IO, Any

from samehand.sources import limits
from samehand.sources.kinds import NotPages
from samehand.sources.refusal import Refusal

ROOT_BYTES = 1 << 16  # licences and comments may come before the root
IIIF_SIGN = re.compile(rb'iiif\.io/api|shared-canvas|type"\s*:\s*"(sc:)?(Manifest|Collection|Canvas)"')


def root_name(stream: IO[bytes]) -> str:
    """The name of an XML file's root, without its namespace, from the file's beginning."""
    beginning = stream.read(ROOT_BYTES).replace(b"\0", b"")  # names are ASCII, in UTF-16 too
    for found in re.finditer(rb"<!--.*?(?:-->|\Z)|<(?:[\w.-]+:)?([A-Za-z][\w.-]*)[\s/>]", beginning, re.DOTALL):
        if found[1]:
            return found[1].decode()
    return ""


def looks_like_iiif(stream: IO[bytes]) -> bool:
    """From its beginning: a program's JSON may be long, or not quite JSON, and is no damaged manifest."""
    stream.seek(0)
    return bool(IIIF_SIGN.search(stream.read(ROOT_BYTES).replace(b"\0", b"").replace(b"\\/", b"/")))


def parse_xml(stream: IO[bytes]) -> Any:
    """The root element. No entity, DTD or schema is loaded."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, remove_comments=True)
    try:
        root = etree.fromstring(_whole(stream).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise Refusal(f"the XML is damaged or truncated ({error.msg}).") from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise Refusal("the XML declares entities, which samehand does not load. Save it without its DOCTYPE.")
    return root


def parse_json(stream: IO[bytes]) -> dict[str, Any]:
    refusal = Refusal if looks_like_iiif(stream) else NotPages
    try:
        document = json.loads(_whole(stream, refusal), strict=False)
    except (ValueError, RecursionError) as error:
        if str(error).startswith("Extra data") and refusal is NotPages:
            raise NotPages("this is JSON Lines, not a IIIF document.") from None
        raise refusal(f"the JSON is damaged or truncated ({error}).") from None
    if not isinstance(document, dict):
        raise Refusal("the JSON is not a IIIF document.")
    return document


def _whole(stream: IO[bytes], refusal: type[Refusal] = Refusal) -> bytes:
    stream.seek(0)
    blocks = []
    while block := stream.read(limits.MB):
        blocks.append(block)
        if len(blocks) * limits.MB > limits.MAX_DOCUMENT_BYTES:
            raise refusal(f"the document is past the limit of {limits.MAX_DOCUMENT_BYTES // limits.MB} MB.")
    return b"".join(blocks)
