"""Adding scans and catalogues, and the jobs that this starts."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile

from samehand.errors import InputError, UsageError
from samehand.records import CatalogueRecord, JobFiles, JobList, JobRecord, KeptJob
from samehand.web.access import MB
from samehand.web.api.parameters import Address, Limit, Offset, WritableSite, stretch
from samehand.web.jobs import Job
from samehand.web.keeping import check_scan, is_named_as_scan, keep_catalogue, keep_scan, safe_name
from samehand.web.uploads import web_address

routes = APIRouter(tags=["jobs"])

NOT_A_SCAN = "it is not a scan. Add a catalogue by itself, and METS, ALTO or PAGE files in a ZIP with their images."

Columns = Annotated[list[str] | None, Form(description="ROLE=HEADER, or ROLE= for none; may be repeated.")]


@routes.post("/ingest", status_code=202)
def ingest_files(
    site: WritableSite,
    files: list[UploadFile] | None = None,
    volume: Annotated[str, Form(max_length=200, description="Their volume's name. Without it they are loose.")] = "",
    folders: Annotated[bool, Form(description="They come from a folder, and their names are paths in it.")] = False,
    more: Annotated[bool, Form(description="More will follow, so the job does not start yet.")] = False,
    job: Annotated[str, Form(description="The id of such a job, to add these to.")] = "",
    too_large: Annotated[list[str] | None, Form(description="Files that were not sent, for the record.")] = None,
    match: Annotated[bool, Form(description="Have the pages join the groups.")] = True,
) -> dict[str, Any]:
    """Keep the files on the server and start to ingest them. `refused` says which were not kept."""
    if not (files or too_large or job):
        raise UsageError("Send scans in the form field `files`.")
    adding = site.jobs.get(job) if job else Job("ingest", volume.strip() or "Loose scans", options={"match": match})
    if adding.state != "receiving":
        raise UsageError(f"This job is {adding.state}, and takes no more files.")

    def is_unread(path: Path) -> bool:
        found = site.archive.remove(where={"source": str(path)}, dry_run=True)
        failed = site.archive.remove(where={"source": str(path), "status": "failed"}, dry_run=True)
        return bool(found) and found == failed

    earlier = len(adding.refused)
    for name in too_large or ():
        adding.refuse(name, f"it is larger than the {site.access.largest_upload // MB} MB that this server takes.")
    for file in files or ():
        name = file.filename or "scan"
        try:
            if folders and not is_named_as_scan(name):
                adding.refuse(name, NOT_A_SCAN, "skipped")
                continue
            check_scan(name, file.file)
            path = keep_scan(site.scans, name, file.file, volume=volume.strip(), folders=folders, is_unread=is_unread)
            adding.expect(path.relative_to(site.scans).as_posix(), name)
        except InputError as error:
            adding.refuse(name, str(error))
        except OSError as error:
            adding.refuse(name, f"it cannot be saved in {site.scans} ({error.strerror}). See --uploads.")
    site.jobs.keep(adding)
    record = site.jobs.record() | {"id": adding.id} if more else site.jobs.submit(adding)
    refused = [f"{file['name']}: {file['reason']}" for file in adding.refused[earlier:]]
    if not (adding.sources or more or job):
        raise InputError(" ".join(refused))
    return {**record, "refused": refused}


@routes.post("/ingest/address", status_code=202)
def ingest_address(site: WritableSite, address: Address) -> JobRecord:
    """Start to ingest a IIIF manifest or collection, or a METS file."""
    job = Job("ingest", url := web_address(address.url), options={"match": True})
    job.expect(url, url)
    return site.jobs.submit(job)


@routes.post("/catalogue/preview")
def preview_catalogue(site: WritableSite, file: UploadFile, column: Columns = None) -> CatalogueRecord:
    """The record that `samehand ingest --metadata FILE --dry-run --json` prints. The file is not kept."""
    with TemporaryDirectory() as folder:
        path = Path(folder, name := safe_name(file.filename or "catalogue"))
        with path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        try:
            record = site.archive.preview_catalogue(path, columns=_roles(column))
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error
    for sentences in (record["unmatched"], record["ambiguous"], record["doubts"]):
        sentences[:] = [sentence.replace(str(path), name) for sentence in sentences]
    return record | {"catalogue": name}


@routes.post("/catalogue", status_code=202)
def apply_catalogue(site: WritableSite, file: UploadFile, column: Columns = None) -> JobRecord:
    """Start to apply a CSV or xlsx file to the archive's pages."""
    roles, path = _roles(column), keep_catalogue(site.scans, file.filename or "catalogue", file.file)
    options = {"metadata": path.relative_to(site.scans).as_posix(), "columns": roles, "match": False}
    return site.jobs.submit(Job("catalogue", path.name, options=options))


def _roles(columns: list[str] | None) -> dict[str, str]:
    if wrong := [column for column in columns or () if "=" not in column]:
        raise UsageError(f"{wrong[0]!r} is not ROLE=HEADER, such as date=Datierung.")
    return {role: header for role, _, header in (column.partition("=") for column in columns or ())}


@routes.get("/job")
def present_job(site: WritableSite) -> JobRecord:
    """The progress of the job that is running, and the outcome of all since the server was last idle."""
    return site.jobs.record()


@routes.get("/jobs")
def list_jobs(site: WritableSite, offset: Offset = 0, limit: Limit = 20) -> JobList:
    """Those under way and then the latest first, with those of earlier servers."""
    jobs, place = stretch(site.jobs.latest_first(), offset, limit)
    return JobList(jobs=list(map(site.jobs.described, jobs)), **place)


@routes.get("/jobs/{id}/files")
def job_files(site: WritableSite, id: str, offset: Offset = 0, limit: Limit = 100) -> JobFiles:
    """What became of each file, the failed ones first."""
    files, place = stretch(site.jobs.get(id).files(), offset, limit)
    return JobFiles(files=files, **place)


@routes.post("/jobs/{id}/cancel")
def cancel_job(site: WritableSite, id: str) -> KeptJob:
    """What it has done so far is kept."""
    site.jobs.cancel(job := site.jobs.get(id))
    return site.jobs.described(job)


@routes.post("/jobs/{id}/resume")
def resume_job(site: WritableSite, id: str) -> KeptJob:
    """Go on with one that has stopped. Pages that failed are tried again."""
    site.jobs.submit(job := site.jobs.get(id))
    return site.jobs.described(job)
