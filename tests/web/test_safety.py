import io
import json
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from samehand import Archive, UsageError
from samehand.generated import generate_page
from samehand.web import decoding, uploads
from samehand.web.access import MB, Access
from samehand.web.keeping import keep_scan

TOKEN = "a token for these tests only"


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.other.example:8000", "[", ""])
def test_foreign_host_is_refused(reader, host):
    assert reader.get("api/pages", headers={"Host": host}).status_code == 400


@pytest.mark.parametrize("host", ["localhost:8000", "LOCALHOST", "[::1]:8000"])
def test_loopback_names_are_answered(reader, host):
    assert reader.get("api/pages", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_cross_site_write_is_refused(reader, headers):
    assert reader.post("api/writers/undo", headers=headers).status_code == 403
    assert reader.post("api/writers/undo", headers={"Origin": reader.url.rstrip("/")}).status_code == 200


def test_letting_others_in_needs_a_long_token(samehand, grouped, monkeypatch):
    monkeypatch.delenv("SAMEHAND_TOKEN", raising=False)
    ran = samehand("serve", "--archive", grouped, "--host", "0.0.0.0")
    assert (ran.status, "SAMEHAND_TOKEN" in ran.err) == (2, True)
    for options in ({"host": ""}, {"token": "short"}, {"names": ("catalogue.example",)}):
        with pytest.raises(UsageError):
            Access(**options)
    wide = Access("0.0.0.0", TOKEN, ("Catalogue.example",))
    hosts = ["catalogue.example:443", "192.0.2.7:8000", "other.example"]
    assert [wide.knows_host(host) for host in hosts] == [True, True, False]


def test_token_guards_every_route_but_health_and_signing_in(serve, archive):
    client, bearer = serve(archive, token=TOKEN), {"Authorization": f"Bearer {TOKEN}"}
    paths = client.get("openapi.json", headers=bearer).json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    answered = [route for route in routes if client.request(*route).status_code != 401]
    assert sorted(answered) == [("get", "/api/health"), ("post", "/api/session")]
    assert client.get("api/status", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.post("api/session", json={"token": "wrong"}).status_code == 401
    cookie = client.post("api/session", json={"token": TOKEN}).headers["set-cookie"]
    assert "HttpOnly" in cookie and TOKEN not in cookie
    assert client.get("api/status").status_code == 200


def test_read_only_server_searches_but_changes_nothing_and_shows_no_folders(serve, grouped, scans, jpeg, library):
    with Archive(grouped) as archive:
        client = serve(archive, read_only=True)
        paths, upload = client.get("openapi.json").json()["paths"], {"file": ("q.jpg", jpeg(1))}
        allowed = [path for path in paths if "post" in paths[path] and client.post(path).status_code != 403]
        harmless = ("search", "identify", "verify", "reports/comparison", "queries", "queries/address", "session")
        assert sorted(allowed) == sorted(f"/api/{path}" for path in harmless)
        a, b = client.id_of("generated-001-01.jpg"), client.id_of("generated-001-02.jpg")
        reports = ("reports/search", "reports/comparison")
        answers = [client.post(path, files=upload) for path in ("api/search", "api/identify")] + [
            client.get(f"api/{path}", params={"page": a, "a": a, "b": b, "top": 2})
            for path in ("status", "pages", f"pages/{a}", "volume", "volumes", "search", "compare", *reports)
        ]
        group = client.get(f"api/pages/{a}").json()["group"]
        answers += [client.get(f"api/{path}") for path in (f"writers/{group}", f"search?page={group}&whole_hand=1")]
        for answer in answers:
            assert answer.status_code == 200
            assert str(scans.parent) not in answer.text
        for where in ("volume=/a../b", f"SOURCE={scans}/generated-001-01.jpg", f"catalogue_file={scans}/labels.csv"):
            for path in ("api/pages", "api/search", "api/reports/search"):
                assert client.get(path, params={"page": a, "where": where}).status_code == 400
        for path in ("writers/decisions", f"writers/{group}/review", "jobs", "lists/failures", "lists/decisions"):
            assert client.get(f"api/{path}").status_code == 403
        assert str(scans.parent) not in client.get("api/search", params={"page": a, "region": "9000,0,9,9"}).text
        # The test's own library is on loopback, which a visitor may not make the server reach.
        assert "private" in client.post("api/queries/address", json={"url": library}).json()["error"]


def test_no_request_names_a_file_of_the_server(editor, tmp_path, jpeg):
    (outside := tmp_path / "outside.jpg").write_bytes(jpeg(1))
    assert editor.get("api/search", params={"page": str(outside)}).status_code == 404
    assert editor.get(f"api/pages/{str(outside).replace('/', '%2F')}/image").status_code == 404
    assert editor.get("static/%2e%2e/app.py").status_code == 404
    for route in ("api/queries/address", "api/ingest/address"):
        assert [editor.post(route, json={"url": url}).status_code for url in (str(outside), outside.as_uri())] == [
            400
        ] * 2
    canvas = {"@type": "sc:Canvas", "images": [{"resource": {"@id": str(outside)}}]}
    manifest = ("innocent.jpg", json.dumps({"@type": "sc:Manifest", "sequences": [{"canvases": [canvas]}]}).encode())
    assert editor.post("api/queries", files={"file": manifest}).status_code == 422
    assert editor.post("api/ingest", files={"files": manifest}).status_code == 422


def test_upload_past_the_limit_is_refused_with_or_without_a_length(serve, archive):
    client = serve(archive, largest_upload=MB)
    request = client.build_request("POST", "api/queries", files={"file": ("large.jpg", bytes(3 * MB))})
    headers = {"Content-Type": request.headers["Content-Type"]}
    for body in (request.read(), iter([request.read()])):
        answer = client.post("api/queries", content=body, headers=headers)
        assert (answer.status_code, "1 MB" in answer.json()["error"]) == (413, True)


def test_queries_leave_the_disk_when_they_are_old_or_too_many(jpeg, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_KEPT", 2)
    kept = uploads.Uploads()
    first, second, third = (kept.add_file("q.jpg", io.BytesIO(jpeg(1, lines=1))) for _ in range(3))
    third.used = time.monotonic() - 60 * uploads.KEPT_MINUTES - 1
    with pytest.raises(uploads.NotFound, match="30 minutes"):
        kept.find(third.id_of(1))
    assert [upload.file.exists() for upload in (first, second, third)] == [False, True, False]
    kept.close()
    assert not second.file.exists()


def test_discarded_pdf_is_not_held_open():
    page = Image.fromarray(generate_page(1, 1, lines=2))
    page.save(book := io.BytesIO(), "PDF", save_all=True, append_images=[page])
    with closing(uploads.Uploads()) as kept:
        upload = kept.add_file("book.pdf", io.BytesIO(book.getvalue()))
        upload.exhibit(2, None)
        processes = [psutil.Process(), *(psutil.Process(child.pid) for child in decoding._idle.queue)]
        assert not [file for process in processes for file in process.open_files() if upload.key in file.path]


@pytest.mark.parametrize("cause", ["crashed", "took over"])
def test_query_that_crashes_or_hangs_its_decoder_costs_only_its_request(reader, jpeg, monkeypatch, cause):
    upload = {"file": ("q.jpg", jpeg(1, lines=2))}
    assert reader.post("api/queries", files=upload).status_code == 201
    child = decoding._idle.queue[-1]
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        ThreadPoolExecutor(1) as pool,
        monkeypatch.context() as patch,
    ):
        patch.setattr(decoding, "TIME_LIMIT", 60 if cause == "crashed" else 0.3)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/scan.jpg"
        asking = pool.submit(reader.post, "api/queries/address", json={"url": url})
        if cause == "crashed":
            with silent.accept()[0]:
                child.kill()
        answer = asking.result()
    assert (answer.status_code, cause in answer.json()["error"]) == (422, True)
    id_ = reader.post("api/queries", files=upload).json()["id"]
    monkeypatch.setattr("samehand.sources.reading._decode", None)  # the server itself decodes nothing of it
    assert reader.get(f"api/pages/{id_}").json()["scan"]
    for path in (f"pages/{id_}/image", f"pages/{id_}/strip", f"reports/comparison?a={id_}&b={id_}"):
        assert reader.get(f"api/{path}").status_code == 200


def test_queries_of_a_killed_server_are_cleared_and_those_of_a_live_one_are_not(tmp_path, jpeg, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (folder := tmp_path / f"{uploads.FOLDER_PREFIX}other").mkdir()
    (folder / "q0").write_bytes(b"a scan")
    script = "import filelock, sys\nwith filelock.FileLock(sys.argv[1]): print(flush=True); input()"
    command = [sys.executable, "-c", script, folder / uploads.IN_USE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with closing(uploads.Uploads()) as live:
            own = live.add_file("q.jpg", io.BytesIO(jpeg(1, lines=1)))
            assert folder.exists()
            other.kill()
            other.wait()
            uploads.Uploads().close()
            assert (folder.exists(), own.file.exists()) == (False, True)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.text(max_size=400)
    | st.sampled_from(
        ["../../up.jpg", "/top.jpg", "..", "C:\\up\\a.jpg", "._a", "é" * 300, "a." + "b" * 300, "NUL.jpg"]
    )
)
def test_added_scan_stays_in_its_folder_and_replaces_nothing(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("kept")
    one, other, again = (keep_scan(folder, name, io.BytesIO(content), folders=True) for content in (b"1", b"2", b"1"))
    assert (one.read_bytes(), other.read_bytes(), again) == (b"1", b"2", one)
    seen = {path for path in folder.rglob("*") if path.is_file() and not path.name.startswith(".")}
    assert seen == {one.resolve(), other.resolve()} and one.name == other.name  # ingest passes hidden files over
