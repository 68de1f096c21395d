"""What to call a page and a hand."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from samehand.addresses import is_url
from samehand.page import Page
from samehand.records import page_record

if TYPE_CHECKING:  # an export of a list does not wait for the image libraries
    from samehand.search.queries import Query


def base_name(source: str) -> str:
    return source if is_url(source) else re.split(r"[/\\]", source)[-1]


def page_name(page: Mapping[str, Any]) -> str:
    """What to call a page record: its shelfmark and leaf, with its file if it lacks either."""
    leaf, shelfmark = page.get("label") or (page["page"] > 1 and f"page {page['page']}"), page.get("shelfmark")
    return ", ".join(filter(None, [shelfmark, None if shelfmark and leaf else base_name(page["source"]), leaf]))


def query_name(query: Query) -> str:
    """By the catalogue, if the archive has the page."""
    if query.stored:
        return page_name(page_record(query.stored))
    return page_name({"source": query.name.removesuffix(f"#page={query.page}"), "page": query.page})


def hand_name(page: Page) -> str | None:
    """None for a page that has neither a writer nor a group."""
    return page.named_writer or (page.group and f"Hand {page.group}")


def searched_name(record: Mapping[str, Any]) -> str:
    """Of the query of a search's record, or of one of its pooled `queries`. A group or a writer has no page."""
    if record["page"] is None:
        return str(record["query"])
    if "file" in record:
        source, _, page = record["file"].partition("#page=")
        return page_name({"source": source, "page": int(page or 1)})
    return page_name({"source": record["query"].partition("#page=")[0], "page": record["page"]})
