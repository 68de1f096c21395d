"""Real servers on loopback, and a real browser."""

import json
import shutil
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import pytest

from samehand import Archive
from samehand.web.access import Access
from samehand.web.server import Server
from tests.web.browsers import launch


@contextmanager
def serving(archive, scans=None, **access):
    server = Server(archive, Access(**access), port=0, scans=scans)
    (thread := Thread(target=server.run)).start()
    try:
        with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
            client.site, client.url = server.site, server.url
            client.id_of = lambda name: client.get("api/pages", params={"where": f"file={name}"}).json()["pages"][0][
                "id"
            ]
            client.get("api/health").raise_for_status()
            yield client
    finally:
        server.stop()
        thread.join()


@pytest.fixture
def serve():
    """`serve(archive, read_only=True)` starts a server, and gives a client of it."""
    with ExitStack() as stack:
        yield lambda archive, **options: stack.enter_context(serving(archive, **options))


@pytest.fixture(scope="session")
def grouped(ingested, tmp_path_factory):
    """Read-only: the folder of `ingested`, with its pages grouped."""
    folder = shutil.copytree(ingested, tmp_path_factory.mktemp("grouped") / "archive")
    with Archive(folder) as archive:
        archive.group()
    return folder


@pytest.fixture(scope="session")
def reader(grouped):
    """A client of a server that the test must not change."""
    with Archive(grouped) as archive, serving(archive) as client:
        yield client


@pytest.fixture
def editor(grouped, tmp_path):
    """A client of a server of the test's own."""
    with Archive(shutil.copytree(grouped, tmp_path / "edited")) as archive, serving(archive) as client:
        yield client


@pytest.fixture(scope="session")
def library(tmp_path_factory, jpeg):
    """The address of a IIIF manifest on a server of ours: folio 1r is by writer 2, and 1v by writer 7."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    folder = tmp_path_factory.mktemp("library")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        base, canvases = f"http://127.0.0.1:{server.server_port}", []
        for label, writer in (("1r", 2), ("1v", 7)):
            (folder / f"{label}.jpg").write_bytes(jpeg(writer, 8))
            image = {"@type": "oa:Annotation", "resource": {"@id": f"{base}/{label}.jpg", "@type": "dctypes:Image"}}
            canvases.append({"@id": f"{base}/canvas/{label}", "@type": "sc:Canvas", "label": label, "images": [image]})
        manifest = {
            "@type": "sc:Manifest",
            "label": "A letter",
            "related": "https://library.example/letter",
            "attribution": "By the Library",
            "sequences": [{"canvases": canvases}],
        }
        (folder / "manifest.json").write_text(json.dumps(manifest))
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"{base}/manifest.json"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, launch(playwright) as started:
        yield started


@pytest.fixture
def tab(browser):
    """A fresh tab. The test fails if a script does, or if anything is asked of another server."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page, faults, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: asked.append(request.url))
        yield page
    assert not faults
    assert len({httpx.URL(url).netloc for url in asked if url.startswith("http")}) <= 1
