"""Letter forms: those nearest to a shape on a page, and those that are typical of a writer."""

from dataclasses import dataclass
from io import StringIO
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from samehand.records import Form, FormsRecord
from samehand.web.api.parameters import PageId, TheSite, gives, gives_file
from samehand.web.api.reports import report_file
from samehand.web.site import Site

routes = APIRouter(tags=["letter forms"])

Count = Annotated[int, Query(ge=1, le=32)]
Scans = Annotated[bool, Query(description="False draws the traced ink, and reads no scan.")]


@dataclass
class FormOptions:
    page: PageId
    at: Annotated[str, Query(pattern=r"^[0-9]{1,6},[0-9]{1,6}((,[0-9]{1,6}){2})?$", description="X,Y or X,Y,W,H.")]
    other: Annotated[list[str] | None, Query(max_length=50, description="A page to look on too.")] = None
    rivals: Annotated[int, Query(ge=0, description="How many of the nearest other hands to look in.")] = 4
    rival: Annotated[list[str] | None, Query(description="A page of each hand to look in, in place of those.")] = None
    count: Count = 8
    scans: Scans = True


Pointing = Annotated[FormOptions, Depends()]


@routes.get("/forms", **gives(FormsRecord))
def nearest_forms(site: TheSite, options: Pointing) -> FormsRecord:
    """The record that `samehand forms --json` prints."""
    return _forms(site, options)


@routes.get("/reports/forms", **gives_file("text/html"))
def forms_report(site: TheSite, options: Pointing) -> Response:
    _forms(site, options, report := StringIO())
    return report_file("forms", report)


@routes.get("/writers/{group}/forms")
def typical_forms(site: TheSite, group: str, count: Count = 16, scans: Scans = True) -> dict[str, list[Form]]:
    """The `forms` that this writer makes often and others seldom, each with its page and box."""
    with site.working:
        return {"forms": site.archive.typical_forms(group, count=count, scans=scans)}


def _forms(site: Site, options: FormOptions, report: StringIO | None = None) -> FormsRecord:
    query, *others = (site.exhibit(id_).query for id_ in (options.page, *(options.other or ())))
    rivals = [site.archive.stored_page(id_).id for id_ in options.rival or ()] or options.rivals
    at, how = [int(number) for number in options.at.split(",")], {"count": options.count, "scans": options.scans}
    with site.working:
        return site.archive.nearest_forms(query, at, others=others, rivals=rivals, report=report, **how)
