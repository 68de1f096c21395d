"""What the routes' requests and answers share."""

from typing import Annotated, Any, Literal, TypeVar

from fastapi import Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from samehand.records import Region, Stretch
from samehand.search.queries import check_region
from samehand.web.site import Site

Item = TypeVar("Item")


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]


async def _writable_site(site: TheSite) -> Site:
    if site.access.read_only:
        raise HTTPException(403, "This server is read-only.")
    return site


WritableSite = Annotated[Site, Depends(_writable_site)]

PageId = Annotated[str, Query(description="The id of a page of the archive, or of an uploaded query.")]
RegionText = Annotated[str | None, Query(pattern=r"^[0-9]{1,6}(,[0-9]{1,6}){3}$", description="X,Y,W,H in pixels.")]
Conditions = Annotated[list[str] | None, Query(description="FIELD=VALUE or FIELD=LOW..HIGH; may be repeated.")]
Words = Annotated[str | None, Query(description="Words that the transcription or catalogue entry must hold.")]
Finding = Annotated[str | None, Query(description="An id, a file, part of a name, or the beginnings of words.")]
Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=2000)]
Method = Literal["best", "paper"]
Level = Literal["graphemes", "bigrams", "trigrams"]


class Address(BaseModel):
    url: str = Field(max_length=4000, description="A IIIF manifest, canvas or image.")


def region_of(text: str | None) -> Region | None:
    return check_region([int(number) for number in text.split(",")]) if text else None


def stretch(items: list[Item], offset: int, limit: int) -> tuple[list[Item], Stretch]:
    following = offset + limit if offset + limit < len(items) else None
    return items[offset:][:limit], Stretch(total=len(items), next_offset=following)


def gives(record: Any) -> dict[str, Any]:
    """Options for a route that documents its record, but passes it on exactly as the command line prints it."""
    return {"response_model": None, "responses": {200: {"model": record}}}


def gives_file(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}
