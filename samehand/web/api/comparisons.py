"""A questioned sample against one or several known ones: the verdict, its evidence, and the examiner's report."""

from dataclasses import dataclass
from io import StringIO
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response, UploadFile
from pydantic import BaseModel, Field, StringConstraints

from samehand.errors import UsageError
from samehand.records import VerifyRecord
from samehand.search.known_samples import MAX_KNOWN
from samehand.web.api.parameters import Level, Method, PageId, RegionText, TheSite, gives, gives_file, region_of
from samehand.web.api.reports import report_file
from samehand.web.api.searches import Leaf, passing
from samehand.web.site import Site

routes = APIRouter(tags=["comparisons"])

Cropped = Annotated[str, StringConstraints(pattern=r"^[^@]+(@[0-9]{1,6}(,[0-9]{1,6}){3})?$")]
Citing = Annotated[bool, Query(description="Add a `citation`.")]


@dataclass
class PairOptions:
    region_a: RegionText = None
    region_b: RegionText = None
    method: Method = "best"
    level: Level = "graphemes"
    searched: Annotated[int, Query(ge=1, le=10**12, description="That of the search which found B.")] = 1


Pairing = Annotated[PairOptions, Depends()]


@dataclass
class Samples:
    a: PageId
    options: Pairing
    b: Annotated[str | None, Query(description="The id of the other page.")] = None
    known: Annotated[
        list[Cropped] | None, Query(max_length=MAX_KNOWN, description="In place of `b`: ID or ID@X,Y,W,H, repeated.")
    ] = None


Compared = Annotated[Samples, Depends()]


class ReportFields(BaseModel):
    case: str = Field(default="", max_length=500)
    examiner: str = Field(default="", max_length=500)
    notes: str = Field(default="", max_length=50_000)


@routes.get("/verify", **gives(VerifyRecord))
def verify(site: TheSite, samples: Compared, cite: Citing = False) -> Any:
    """The record that `samehand verify --json --archive` prints."""
    return _weighed(site, samples, cite=cite)


@routes.post("/verify", **gives(VerifyRecord))
def verify_files(
    site: TheSite,
    a: UploadFile,
    b: UploadFile,
    options: Pairing,
    page_a: Leaf = 1,
    page_b: Leaf = 1,
    cite: Citing = False,
) -> Any:
    with passing(site, a, page_a) as first, passing(site, b, page_b) as second:
        return _weighed(site, Samples(first, options, second), cite=cite)


@routes.get("/compare", **gives(VerifyRecord))
def compare_pages(site: TheSite, samples: Compared) -> Any:
    """`verify`, with its evidence: `shared` and `apart` shapes, a `plot`, `findings`, `figures`, `limits` and more."""
    return _weighed(site, samples, explain=True)


@routes.get("/reports/comparison", **gives_file("text/html"))
def comparison_report(site: TheSite, samples: Compared) -> Response:
    return examiners_report(site, samples, ReportFields())


@routes.post("/reports/comparison", **gives_file("text/html"))
def examiners_report(site: TheSite, samples: Compared, fields: ReportFields) -> Response:
    """The same, with its fields filled in. They go in the body, which keeps them out of the logs of proxies."""
    _weighed(site, samples, report=(report := StringIO()), **fields.model_dump())
    return report_file("comparison", report)


def _weighed(site: Site, samples: Samples, *, explain: bool = False, **how: Any) -> Any:
    archive, options = site.archive, samples.options
    if bool(samples.b) == bool(samples.known) or (samples.known and (options.region_b or options.searched > 1)):
        raise UsageError("Give either b, with region_b and searched if need be, or the known samples.")
    how |= {"method": options.method, "level": options.level}
    a = site.exhibit(samples.a, region_of(options.region_a)).query
    if samples.b:
        b = site.exhibit(samples.b, region_of(options.region_b)).query
        with site.working:
            return (archive.compare if explain else archive.verify)(a, b, searched=options.searched, **how)
    crops = (each.partition("@") for each in samples.known or ())
    known = [site.exhibit(id_, region_of(region)).query for id_, _, region in crops]
    with site.working:
        return (archive.compare_known if explain else archive.verify_known)(a, known, **how)
