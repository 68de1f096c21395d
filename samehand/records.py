"""The records that the Python API returns, and that the command line and the HTTP API print as JSON."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TextIO, TypeAlias

from typing_extensions import TypedDict  # pydantic refuses the one in `typing` before Python 3.12

from samehand.page import WHOLE_FILE, Page, WriterFrom
from samehand.places import at_hand

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A path, a URL, the bytes of a file, or pixels.
Image: TypeAlias = "str | os.PathLike[str] | bytes | NDArray[Any]"
# x, y, width and height, in pixels of the upright page.
Region = tuple[int, int, int, int]
Location = str | os.PathLike[str]
# Where an export or a report goes: a path, or an open text file.
Output = Location | TextIO
JobState = Literal["receiving", "waiting", "running", "finished", "cancelled", "failed"]
# How far people have looked at a page of a group, in the order of review. A `new` one joined after they last did.
Checked = Literal["new", "unchecked", "with its group", "accepted"]


class IngestRecord(TypedDict):
    id: str
    source: str
    page: int | None  # None for a file that could not be listed
    status: Literal["indexed", "unchanged", "skipped", "failed", "removed"]
    reason: str | None
    moved_from: NotRequired[str]  # a place that the page has left
    also_at: NotRequired[str]  # another place that it still has
    hands: NotRequired[list[list[int]]]  # x, y, w, h of each, only on a page with more than one


class ReadRecord(IngestRecord):
    """What a worker says of a scan that it has read. The ingest that sent it turns this into the page's record."""

    sha256: str
    fingerprint: str
    pixels: int


class PageRecord(TypedDict):
    id: str
    source: str
    page: int
    volume: str
    label: str
    link: str
    width: int
    height: int
    sha256: str
    writer: str | None
    writer_from: WriterFrom | None
    collection: str | None
    shelfmark: str | None
    date_from: str | None
    date_to: str | None
    fields: dict[str, str]
    group: str | None
    hands: list[list[int]]


class Hit(PageRecord):
    rank: int  # from 1, in the whole ranking
    score: float
    region: list[int]  # x, y, w, h of the part that matched: the whole page unless it has several hands
    verdict: str | None
    log10_lr: float | None
    strength: str | None  # of the ratio, in words
    mutual_information: float | None
    reason: str | None  # for an inconclusive or missing verdict
    duplicate: bool
    via: list[str]  # the ids of the pages that link it to the query, if it needs any


class Dated(TypedDict):
    years: list[int]  # the first and the last that the date allows
    pages: int


class Dating(TypedDict):
    """When and where a hand wrote."""

    years: list[int]  # the first and the last that its pages' dates allow; empty if none is dated
    timeline: list[Dated]
    collections: dict[str, int]  # of the dated pages or, if there are none, of all
    pages: int  # in the hand
    dated: int  # of those
    volumes: int  # that the dated pages lie in
    basis: str  # what it rests on, in words


class SearchRecord(TypedDict):
    query: str  # as typed
    page: int | None
    error: NotRequired[str]  # then there is nothing more
    file: NotRequired[str]  # of this page, if the query is a folder, a ZIP or a collection
    sha256: NotRequired[str]  # of the query's file
    region: NotRequired[list[int] | None]  # of the query, if only that was used
    quality: NotRequired[float]  # of the query's scan, from 0 to 1
    flaw: NotRequired[str | None]  # why that is poor, and what would help
    hits: NotRequired[list[Hit]]
    whole_hand: NotRequired[bool]  # the hits hold every page that is judged to be in the hand
    more: NotRequired[bool]  # the hand seems to go on after these hits
    dating: NotRequired[Dating]  # of a whole hand that is not filtered
    queries: NotRequired[list[dict[str, Any]]]  # query, page and sha256 of each part of a pooled sample
    hands: NotRequired[list[list[int]]]  # of the query, if it has more than one
    model: NotRequired[str]
    method: NotRequired[str]
    total: NotRequired[int]  # pages searched
    searched: NotRequired[int]  # pages that the verdicts allow for: the same, but for a filtered whole hand
    rejected: NotRequired[int]  # hits left out because verification says `different`
    offset: NotRequired[int]
    next_offset: NotRequired[int | None]  # None at the end of the ranking
    counts: NotRequired[dict[str, dict[str, int]]]  # pages searched, by writer, collection and decade


class StatusRecord(TypedDict):
    archive: str
    pages: int  # indexed
    skipped: int
    failed: int
    outdated: int  # traced by an older ink step: ingest them again
    missing: NotRequired[int]  # pages none of whose scans is where it was
    model: str
    adapted_at: int | None  # pages in the archive at the last refit
    failures: list[IngestRecord]  # the first few
    queued: NotRequired[dict[str, int]]  # with a broker


class RemovedRecord(TypedDict):
    source: str
    page: int | None
    status: Literal["removed", "kept", "missing"]
    id: NotRequired[str]
    also_at: NotRequired[str]  # where a page that is kept still lies


class RemovedList(TypedDict):
    pages: list[RemovedRecord]


class DamageRecord(TypedDict):
    part: str  # "outlines", "description", "model" and so on
    id: str | None  # of the page, if it is one page's
    source: str
    page: int | None
    reason: str
    repaired: bool


class CheckRecord(TypedDict):
    archive: str
    pages: int  # checked, of every status
    damage: list[DamageRecord]
    sound: bool  # nothing is damaged now


class AdaptRecord(TypedDict):
    model: str
    changed: bool
    pages: int
    fitted_on: int


class CopyRecord(TypedDict):
    source: str
    destination: str
    pages: int  # of every status
    matches: int
    model: str


class GroupRecord(PageRecord):
    hand_changes: bool  # its group is not that of the last grouped page before it in its volume


class RegroupRecord(TypedDict):
    groups: int
    alone: int  # pages in no group
    joined: int  # pages that had no group, and now have
    left: int  # the other way round
    moved: int  # from one group to another


class Suggestion(TypedDict):
    """A join that was too doubtful to make. Each page stands for its group, if it has one."""

    a: PageRecord
    b: PageRecord
    log10_lr: float  # of the two hands, pooled
    strength: str
    reason: str


class ReviewedPage(PageRecord):
    """The verdict is against others of its group. In a large group, only the least alike pages have one."""

    verdict: str | None
    log10_lr: float | None
    reason: str | None
    checked: NotRequired[Checked]


class Candidate(TypedDict):
    writer: str
    verdict: str
    log10_lr: float
    strength: str
    reason: str | None
    pages: int  # of this writer in the archive
    compared: list[dict[str, Any]]  # the id, source and page of those that the verdict rests on


class IdentifyRecord(TypedDict):
    query: str  # as typed
    page: int | None
    error: NotRequired[str]  # then there is nothing more
    file: NotRequired[str]  # as in a search
    writer: NotRequired[str | None]
    reason: NotRequired[str | None]  # why it is unknown
    candidates: NotRequired[list[Candidate]]  # the likeliest first
    queries: NotRequired[list[dict[str, Any]]]  # query and page of each part of a pooled sample
    model: NotRequired[str]


class ErrorRates(TypedDict):
    """Shares of the reference's labelled pairs with this amount of writing on the shorter side."""

    amount: str
    false_same: float
    false_different: float
    inconclusive: float


class KnownRecord(TypedDict):
    name: str  # as typed
    page: int
    region: list[int] | None
    used: bool
    fits: bool  # the other known samples
    reason: str | None  # why it is not used, or does not fit
    verdict: str  # of the questioned sample against this one alone
    log10_lr: float


class VerifyRecord(TypedDict):
    a: str  # as typed
    b: str
    verdict: str
    log10_lr: float
    capped: bool  # the measurements go further than the labelled pairs can vouch for
    strength: str
    reason: str | None  # for an inconclusive verdict
    duplicate: bool
    mutual_information: float | None  # I(G;S), in bits
    adjusted_information: float | None  # 0 at chance, 1 when no cluster is shared
    signature_correlation: float | None  # of what the cohort does not explain
    signature_standing: float | None  # the same, in standard deviations above other hands of the archive
    cohort_relevance: float | None  # from 0 to 1
    cohort_lookalikes: float | None  # the correlation that other hands reach with these samples
    reliability: float | None  # from 0 to 1, by the amount of writing
    graphemes: list[int]  # compared, on each side
    quality: list[float]  # of each scan, from 0 to 1
    flaws: list[str | None]  # why each is poor, and what would help
    searched: int  # pages that `b` was picked from
    threshold: float  # the log10 likelihood ratio that `same` needs
    method: str
    reference: str  # the population
    error_rates: ErrorRates | None
    caution: str
    model: str
    calibration: str
    known: NotRequired[list[KnownRecord]]
    citation: NotRequired["Citation"]


class FailedPair(TypedDict):
    a: str
    b: str
    error: str


class CitedPage(TypedDict):
    name: str  # its shelfmark or file, and its leaf
    id: str | None  # None if it is not in the archive
    page: int
    region: list[int] | None
    sha256: str  # of its file


class Citation(TypedDict):
    text: str
    pages: list[CitedPage]
    model: str
    version: str
    date: str  # YYYY-MM-DD, UTC


class Form(TypedDict):
    """One letter, or a few that are joined."""

    id: str | None  # of its page, if that is in the archive
    name: str  # of its page
    box: list[int]  # x, y, w, h on the page
    picture: str  # a `data:` URI
    likeness: NotRequired[float]  # to the form asked about: from 0 to 1


class FormRow(TypedDict):
    kind: Literal["page", "other", "writer", "rival"]
    name: str  # of the page or the hand
    example: str | None  # the id of the page, or of one in the hand
    group: str | None
    pages: list[CitedPage]  # looked through
    forms: list[Form]  # the nearest first


class FormsRecord(TypedDict):
    query: str  # as typed
    page: int
    form: Form
    choices: list[Form]  # the shorter and longer shapes at the point
    rows: list[FormRow]
    model: str
    caution: str


class CatalogueRecord(TypedDict):
    """What a catalogue would do."""

    catalogue: str
    columns: list[str]
    roles: dict[str, str | None]  # the column that is read as the file, the date and so on
    examples: dict[str, str]  # a value of each column
    rows: int
    pages: int  # that it was matched against
    matched: int  # of those
    unmatched: list[str]  # sentences: rows that name no page,
    ambiguous: list[str]  # rows that name several or contradict each other,
    doubts: list[str]  # and dates and numbers that may be misread


class FileOutcome(TypedDict):
    name: str  # as it was sent
    status: str  # "waiting", or that of its pages; "failed" if any failed
    reason: str | None
    pages: dict[str, int]  # by status


class KeptJob(TypedDict):
    id: str
    kind: Literal["ingest", "catalogue", "group"]
    title: str
    when: str  # ISO 8601, UTC
    state: JobState
    stage: str
    done: int
    total: int | None
    outcomes: dict[str, int]  # pages, and files that were refused, by status
    regrouped: RegroupRecord | None  # what a grouping changed
    error: str | None
    files: int


class JobRecord(TypedDict):
    id: str | None  # of the job that was just given, or is running, or ran last
    running: bool
    waiting: int
    stage: str
    done: int
    total: int | None
    outcomes: dict[str, int]  # pages by status, since the server was last idle
    error: str | None


class WriterRecord(TypedDict):
    id: str
    name: str | None  # given by a person
    pages: int
    example: str  # the id of one of them
    catalogued_as: list[str]
    collections: list[str]
    decades: list[int]  # all that their dates reach into
    years: list[int]  # the first and the last; empty if no page is dated


class NameSource(TypedDict):
    name: str
    writer_from: WriterFrom
    pages: int  # on which it stands: none, if a person has overruled the catalogue
    catalogue: NotRequired[str]  # its file's name
    decision: NotRequired[int]  # that gave the name
    when: NotRequired[str | None]
    note: NotRequired[str]


class VolumeSummary(TypedDict):
    volume: str
    pages: int
    first: str  # a page's id


class WriterProfile(WriterRecord):
    timeline: list[Dated]  # the earliest first
    pages_by_collection: dict[str, int]
    volumes: list[VolumeSummary]  # those with most of the pages
    volume_count: int
    names: list[NameSource]
    checked: dict[str, int]  # pages, by `Checked`


class DecisionRecord(TypedDict):
    id: int
    kind: Literal["name", "merge", "assign", "take out", "keep apart", "not handwriting"]
    description: str
    note: str
    when: str | None  # ISO 8601, UTC; None if the archive did not yet keep times
    withdrawn: str | None  # when
    group: str | None  # its id at the time
    name: str | None
    pages: list[str]  # the ids of those that it says something of


class Stretch(TypedDict):
    """Part of a long list."""

    total: int
    next_offset: int | None  # None at the end


class PageList(Stretch):
    pages: list[PageRecord]
    counts: NotRequired[dict[str, dict[str, int]]]  # of them all, by writer, collection and decade


class FailureList(Stretch):
    pages: list[IngestRecord]


class Leaf(TypedDict):
    id: str
    name: str  # its label, page number or file
    group: str | None
    group_name: str | None
    writer: str | None
    status: str  # as in an ingest
    reason: str | None


class Run(TypedDict):
    """Leaves that follow each other, and have one group and status."""

    first: str  # a leaf's name
    last: str
    pages: int
    group: str | None
    writer: str | None
    status: str


class VolumeRecord(Stretch):
    volume: str
    offset: int
    pages: list[Leaf]
    runs: list[Run]  # of those


class DecisionList(Stretch):
    decisions: list[DecisionRecord]  # the latest first


class DecidedWriter(WriterProfile):
    decision: int  # its id


class WriterList(Stretch):
    groups: list[WriterRecord]


class ReviewList(Stretch):
    pages: list[ReviewedPage]
    typical: list[str]  # the ids of a few pages to hold the others against


class SuggestionList(Stretch):
    suggestions: list[Suggestion]


class JobList(Stretch):
    jobs: list[KeptJob]  # the latest first


class JobFiles(Stretch):
    files: list[FileOutcome]  # those that failed first


class ErrorRecord(TypedDict):
    error: str


def several(given: Any) -> list[Any]:
    """One input or many, as a list. Text, bytes and arrays can be iterated, but each is one input."""
    one = isinstance(given, str | bytes | bytearray | memoryview) or hasattr(given, "__array_interface__")
    return [given] if one or not isinstance(given, Iterable) else list(given)


def parse_region(text: str) -> Region:
    """Raises ValueError."""
    try:
        x, y, width, height = (int(part) for part in text.split(","))
    except ValueError:
        raise ValueError(f"{text!r} is not X,Y,W,H in whole pixels, such as 120,340,900,200") from None
    if min(x, y) < 0 or min(width, height) <= 0:
        raise ValueError(f"{text!r}: X and Y cannot be negative, and W and H must be above 0")
    return x, y, width, height


def ingest_record(page: Page, *, unchanged: bool = False) -> IngestRecord:
    """A skipped page stays `skipped`, with its reason, however often it is met."""
    record = IngestRecord(
        id=page.id,
        source=page.source,
        page=None if page.page == WHOLE_FILE else page.page,
        status="unchanged" if unchanged and page.status == "indexed" else page.status,
        reason=page.reason,
    )
    if page.hands:
        record["hands"] = page.hands
    return record


def page_record(page: Page) -> PageRecord:
    page = at_hand(page)
    return PageRecord(
        id=page.id,
        source=page.source,
        page=page.page,
        volume=page.volume,
        label=page.label,
        link=page.link,
        width=page.width,
        height=page.height,
        sha256=page.sha256,
        writer=page.named_writer,
        writer_from=page.writer_from,
        collection=page.collection,
        shelfmark=page.shelfmark,
        date_from=page.date_from,
        date_to=page.date_to,
        fields=page.fields,
        group=page.group,
        hands=page.hands,
    )
