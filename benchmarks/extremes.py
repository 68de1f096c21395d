"""Each feature through each interface, on one line, a 100-megapixel master, a 500-page PDF and a three-page filter."""

import csv
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import httpx
import psutil
import pypdfium2
from PIL import Image

from benchmarks.figures import Cost, Figure, cpu_seconds, labelled_pages, run_command, set_pages
from benchmarks.servers import running_servers, running_workers, serving
from samehand import Archive
from samehand.parallel import cores

MAX_MEGABYTES = 500
LEAF = 17  # the page of the PDF that is asked about
THREE_PAGES = "box=three"


@dataclass(frozen=True)
class Request:
    feature: str  # ingest, search, identify or verify
    file: Path
    other: Path  # the second sample of `verify`
    page: int | None = None
    where: str | None = None

    @property
    def typed(self) -> str:
        return f"{self.file}#page={self.page}" if self.page else str(self.file)


# Gives None for a feature that the interface does not have.
Interface = Callable[[Request], Cost | None]


def measure(quick: bool) -> list[Figure]:
    with TemporaryDirectory() as name, Archive(Path(name, "archive")) as archive:
        folder, (page, other, *_) = Path(name), set_pages("historical")
        fill(archive, folder, 30 if quick else 100)
        inputs = {"one line": line(folder)} | master(folder, 20 if quick else 100) | book(folder, 20 if quick else 500)
        requests = {"a filter that matches three pages: search": Request("search", page, other, where=THREE_PAGES)}
        label, pdf = list(inputs.items())[-1]
        requests[f"{label}: search every page"] = every_page = Request("search", pdf, other)
        for feature in ("search", "identify", "verify", "ingest"):  # ingest last, since it changes the archive
            for label, file in inputs.items():
                leaf = LEAF if file.suffix == ".pdf" and feature != "ingest" else None
                requests[f"{label}: {feature}{' one page' if leaf else ''}"] = Request(feature, file, other, leaf)
        decoding = {label: decoding_seconds(request.file, request.page) for label, request in requests.items()}
        figures = []
        for way in (command, python, http, workers):
            with way(archive, folder / way.__name__) as interface:
                for label, request in requests.items():
                    # HTTP cannot search every page at once, and the others would only repeat the command's work.
                    if (request != every_page or way is command) and (cost := interface(request)):
                        figures += figures_of(f"{label}, {way.__name__}", cost, decoding[label])
    return sorted(figures, key=lambda figure: figure.name.rpartition(", ")[0])


def figures_of(name: str, cost: Cost, decoding: float) -> list[Figure]:
    figures = [Figure(name, cost.wall, "s"), Figure(f"{name}: CPU", cost.cpu, "s")]
    if decoding > 0.1:  # beside less than that, a ratio only tells of starting up
        figures.append(Figure(f"{name}: CPU over decoding alone", cost.cpu / decoding, "×"))
    return [*figures, Figure(f"{name}: largest process", cost.memory, "MB", MAX_MEGABYTES)]


def fill(archive: Archive, folder: Path, count: int) -> None:
    pages = dict(sorted(labelled_pages("historical").items(), key=lambda each: each[1])[:count])
    rows = [(page, writer, "three" if at < 3 else "") for at, (page, writer) in enumerate(pages.items())]
    with (folder / "catalogue.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "writer", "box"), *rows])
    archive.ingest(pages, metadata=folder / "catalogue.csv")


def line(folder: Path) -> Path:
    with Image.open(set_pages("english")[0]) as page:
        page.crop((0, 0, page.width, 220)).save(folder / "line.png")
    return folder / "line.png"


def master(folder: Path, megapixels: int) -> dict[str, Path]:
    page = cv2.imread(str(set_pages("historical")[0]))
    scale = (1e6 * megapixels / (page.shape[0] * page.shape[1])) ** 0.5
    large = cv2.resize(page, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    cv2.imwrite(str(folder / "master.tif"), large, [cv2.IMWRITE_TIFF_COMPRESSION, cv2.IMWRITE_TIFF_COMPRESSION_NONE])
    return {f"{megapixels}-megapixel TIFF": folder / "master.tif"}


def book(folder: Path, count: int) -> dict[str, Path]:
    """Of real scans, each embedded as it is."""
    scans = [page for name in ("historical", "csafe", "ruled") for page in set_pages(name) if page.suffix == ".jpg"]
    with pypdfium2.PdfDocument.new() as pdf:
        for at in range(count):
            image = pypdfium2.PdfImage.new(pdf)
            image.load_jpeg(scans[at % len(scans)], inline=True)
            size = [side / 4 for side in image.get_px_size()]
            image.set_matrix(pypdfium2.PdfMatrix().scale(*size))
            sheet = pdf.new_page(*size)
            sheet.insert_obj(image)
            sheet.gen_content()
        pdf.save(folder / "book.pdf")
    return {f"{count}-page PDF": folder / "book.pdf"}


@cache
def decoding_seconds(file: Path, page: int | None) -> float:
    def decode() -> None:
        if file.suffix != ".pdf":
            cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
            return
        with pypdfium2.PdfDocument(file) as pdf:
            for sheet in [pdf[page - 1]] if page else pdf:
                next(sheet.get_objects()).get_bitmap()

    return cpu_seconds(decode, 2)


@contextmanager
def command(archive: Archive, copy: Path) -> Iterator[Interface]:
    """From a cold process."""

    def ask(request: Request) -> Cost:
        more = [request.other] if request.feature == "verify" else ["--where", request.where] if request.where else []
        return run_command(request.feature, request.typed, *more, "--archive", copy)

    archive.copy_to(copy)
    yield ask


@contextmanager
def python(archive: Archive, copy: Path) -> Iterator[Interface]:
    archive.copy_to(copy)
    with program(str(copy)) as (process, call):
        yield lambda request: warm_cost(partial(call, request), request, [process])


@contextmanager
def http(archive: Archive, copy: Path) -> Iterator[Interface]:
    """Each request uploads the whole file."""

    def post(client: httpx.Client, request: Request) -> None:
        route, options = f"api/{request.feature}", {"page": request.page or 1, "where": request.where or []}
        with request.file.open("rb") as file, request.other.open("rb") as other:
            if request.feature == "ingest":
                client.post(route, files={"files": file}).raise_for_status()
                while (job := client.get("api/job").json())["running"]:
                    time.sleep(0.2)
                assert not job["error"] and "failed" not in job["outcomes"], job
            elif request.feature == "verify":
                pages = {"page_a": request.page or 1}
                client.post(route, params=pages, files={"a": file, "b": other}).raise_for_status()
            else:
                client.post(route, params=options, files={"file": file}).raise_for_status()

    archive.copy_to(copy)
    with serving(str(copy)) as (client, server):
        yield lambda request: warm_cost(partial(post, client, request), request, [server])


@contextmanager
def workers(archive: Archive, _: Path) -> Iterator[Interface]:
    """From Python, on OpenSearch, whose own time and memory are not counted. They only ingest and search."""
    with running_servers() as urls:
        archive.copy_to(copy := f"{urls['opensearch']}/extremes")
        with (
            running_workers(urls["broker"], "ingest", cores()) as ingesting,
            running_workers(urls["broker"], "verify", 1) as verifying,
            program(copy, urls["broker"]) as (process, call),
        ):
            counted = [process, *(psutil.Process(worker.pid) for worker in ingesting + verifying)]

            def ask(request: Request) -> Cost | None:
                served = request.feature in ("ingest", "search")
                return warm_cost(partial(call, request), request, counted) if served else None

            yield ask


@contextmanager
def program(location: str, broker: str | None = None) -> Iterator[tuple[psutil.Process, Callable[[Request], None]]]:
    """A user's Python process, apart from this one so that its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process = psutil.Process(pool.submit(os.getpid).result())
        yield process, lambda request: pool.submit(call_in_program, location, broker, request).result()


@cache
def kept_open(location: str, broker: str | None) -> Archive:
    return Archive(location, broker=broker)


def call_in_program(location: str, broker: str | None, request: Request) -> None:
    archive = kept_open(location, broker)
    if request.feature == "verify":
        archive.verify(request.typed, request.other)
    else:
        options = {"match": False} if request.feature == "ingest" else {"where": request.where} if request.where else {}
        records = getattr(archive, request.feature)(request.typed, **options)
        assert not any(record.get("error") or record.get("status") == "failed" for record in records), records


def warm_cost(work: Callable[[], None], request: Request, roots: Sequence[psutil.Process]) -> Cost:
    """Of some running processes and their descendants. A query is asked twice, and the second time counts."""

    def each(read: Callable[[psutil.Process], float]) -> Iterator[float]:
        for process in (member for root in roots for member in (root, *root.children(recursive=True))):
            with suppress(psutil.NoSuchProcess):
                yield read(process)

    def cpu() -> float:
        return sum(each(lambda process: sum(process.cpu_times()[:4])))  # its own, and that of children that ended

    def timed() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    if request.feature != "ingest":
        work()
    before, memory = cpu(), 0.0
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(timed)
        while not (memory and running.done()):
            memory = max(memory, *each(lambda process: process.memory_info().rss / 1e6))
            wait([running], timeout=0.05)
    return Cost(running.result(), cpu() - before, memory)
