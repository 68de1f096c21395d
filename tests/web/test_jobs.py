"""Keeping an archive over HTTP. Pages are read in this process, which is quicker than starting workers."""

import csv
import io
import socket
from contextlib import contextmanager

import pytest

from tests.sheets import in_process
from tests.web.conftest import serving
from tests.workers import wait_until


@contextmanager
def keeping(folder):
    with in_process(folder) as archive, serving(archive) as client:
        yield client


@pytest.fixture
def keeper(tmp_path):
    with keeping(tmp_path / "archive") as client:
        yield client


def ended(client, job):
    def state():
        found = next(each for each in client.get("api/jobs").json()["jobs"] if each["id"] == job)
        return found if found["state"] not in ("waiting", "running") else None

    return wait_until(state)


def send(client, files, **form):
    answer = client.post("api/ingest", files=[("files", each) for each in files.items()], data=form | {"match": False})
    return ended(client, answer.raise_for_status().json()["id"])


def outcomes(client, job):
    return {file["name"]: file["status"] for file in client.get(f"api/jobs/{job['id']}/files").json()["files"]}


def test_scans_are_a_volume_only_where_the_sender_says_so(keeper, jpeg, samehand, tmp_path):
    for sheet, form in enumerate([{}, {}, {"volume": "Diary"}, {"folders": True}]):
        send(keeper, {f"box/000{writer}.jpg": jpeg(writer, sheet, lines=3) for writer in (1, 2)}, **form)
    pages = keeper.get("api/pages").json()["pages"]
    assert sorted(page["source"][-8:] for page in pages) == ["0001.jpg"] * 4 + ["0002.jpg"] * 4
    (volume,) = keeper.get("api/volumes").json()["volumes"]
    assert (volume["volume"][-5:], volume["pages"]) == ("Diary", 2)
    asked = {"page": pages[0]["id"], "other_volumes": True, "verify": False}
    assert keeper.get("api/search", params=asked).json()["total"] == 7

    clash = keeper.post("api/ingest", files={"files": ("0001.jpg", jpeg(5, lines=3))}, data={"volume": "Diary"})
    assert (clash.status_code, "another scan of this name" in clash.text) == (422, True)
    samehand("ingest", volume["volume"], "--loose", "--archive", tmp_path / "archive")
    assert keeper.get("api/volumes").json()["volumes"] == []


def test_each_files_outcome_outlasts_the_server_and_a_job_cut_short_goes_on(tmp_path, jpeg):
    with keeping(tmp_path / "archive") as client:
        files = {"a/good.jpg": jpeg(1, lines=3), "a/empty.jpg": b"", "a/half.jpg": jpeg(2)[:9000], "a/notes.txt": b"-"}
        first = send(client, files, folders=True, too_large="a/huge.tif")
        assert client.post("api/ingest", files={"files": ("none.jpg", b"")}).status_code == 422
        assert client.get("api/job").json()["outcomes"] == {"failed": 1}
        files = {"files": ("late.jpg", jpeg(3, lines=3))}
        cut = client.post("api/ingest", files=files, data={"more": True, "match": False}).json()["id"]
    with keeping((tmp_path / "archive").rename(tmp_path / "renamed")) as client:
        failed = dict.fromkeys(["a/huge.tif", "a/empty.jpg", "a/half.jpg"], "failed")
        assert outcomes(client, first) == failed | {"a/good.jpg": "indexed", "a/notes.txt": "skipped"}
        assert outcomes(client, ended(client, cut)) == {"late.jpg": "indexed"}
        assert client.get("api/failures").json()["total"] == 1
        send(client, {"a/half.jpg": jpeg(2, lines=3)}, folders=True)
        assert client.get("api/failures").json()["total"] == 0  # the sound copy has taken its place
        rows = list(csv.DictReader(io.StringIO(client.get("api/lists/job", params={"job": first["id"]}).text[1:])))
        assert [row["name"] for row in rows if "empty" in row["reason"]] == ["a/empty.jpg"]


def test_job_that_hangs_is_cancelled_and_the_next_one_runs(keeper, jpeg):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/manifest.json"
        hanging = keeper.post("api/ingest/address", json={"url": url}).json()["id"]
        with silent.accept()[0]:
            behind = keeper.post(
                "api/ingest", files={"files": ("a.jpg", jpeg(1, lines=3))}, data={"match": False}
            ).json()
            assert behind["waiting"] == 1
            for job in (behind["id"], hanging):
                assert keeper.post(f"api/jobs/{job}/cancel").json()["state"] == "cancelled"
            assert not keeper.get("api/job").json()["running"]
            keeper.post(f"api/jobs/{behind['id']}/resume").raise_for_status()
            assert ended(keeper, behind["id"])["outcomes"] == {"indexed": 1}


def test_catalogue_is_shown_corrected_and_applied_and_pages_are_removed(keeper, jpeg, samehand, tmp_path):
    send(keeper, {"a.jpg": jpeg(1, lines=3), "b.jpg": jpeg(2, lines=3), "half.jpg": jpeg(1)[:9000]})
    (table := tmp_path / "list.csv").write_text("file,hand,penned by\na.jpg,gothic,Ann\nlost.jpg,gothic,Bob\n")
    sent = {"files": {"file": ("list.csv", table.read_bytes())}}
    record = keeper.post("api/catalogue/preview", **sent).json()
    assert (record["roles"]["writer"], record["matched"], record["pages"]) == ("hand", 1, 2)
    assert record["unmatched"] == ["list.csv, line 3: “lost.jpg” matches no page."]
    assert keeper.post("api/catalogue/preview", **sent, data={"column": "writer="}).json()["roles"]["writer"] is None
    printed = samehand("ingest", "--metadata", table, "--dry-run", "--archive", tmp_path / "archive").out
    assert "2 rows would describe 1 of 2 pages" in printed and not keeper.get("api/pages?text=gothic").json()["total"]

    job = keeper.post("api/catalogue", **sent, data={"column": "writer=penned by"}).json()["id"]
    assert ended(keeper, job)["outcomes"] == {"updated": 1, "unchanged": 1}
    other = keeper.post("api/catalogue", files={"file": ("list.csv", b"file,writer\nb.jpg,Cyd\n")}).json()["id"]
    ended(keeper, other)
    assert [page["writer"] for page in keeper.get("api/pages").json()["pages"]] == ["Ann", "Cyd"]

    assert len(keeper.post("api/failures/clear").json()["pages"]) == 1
    for wrong, status in [({}, 400), ({"where": ["date=.."]}, 400), ({"pages": [str(tmp_path)]}, 404)]:
        assert keeper.post("api/remove", json=wrong).status_code == status
    for dry_run, left in [(True, 2), (False, 1)]:
        assert len(keeper.post("api/remove", json={"where": ["writer=Ann"], "dry_run": dry_run}).json()["pages"]) == 1
        assert keeper.get("api/pages").json()["total"] == left
