import io
import mimetypes
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import httpx
import numpy as np
import pytest
from PIL import Image

from samehand import Archive
from samehand.generated import generate_page, write_pages
from tests.platforms import posix_only


def picture(response):
    response.raise_for_status()
    return np.asarray(Image.open(io.BytesIO(response.content)))


def finished(client):
    while (job := client.get("api/job").json())["running"]:
        time.sleep(0.1)
    return job


def test_records_are_those_of_the_command_line(reader, grouped, samehand, jpeg, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a": ("a.jpg", jpeg(4)), "b": ("b.jpg", jpeg(4, 10))}
    for name, content in files.values():
        (tmp_path / name).write_bytes(content)

    def printed(*arguments):
        return samehand(*arguments, "--archive", grouped, "--json").records[0]

    asked = {"top": 5, "all": True, "region": "0,0,1500,500", "where": "writer=Generated writer 4"}
    searched = reader.post("api/search", files={"file": files["a"]}, params=asked).json()
    assert len(searched["hits"]) == 3
    assert searched == printed(
        "search", "a.jpg", "--top=5", "--all", "--region=0,0,1500,500", "--where", asked["where"]
    )
    assert reader.post("api/identify", files={"file": files["a"]}).json() == printed("identify", "a.jpg")
    assert reader.post("api/verify", files=files).json() == printed("verify", "a.jpg", "b.jpg")
    assert reader.get("api/status").json() == printed("status")


def test_ranking_comes_without_verdicts_then_with_them_in_the_same_order(reader):
    asked = {"page": reader.id_of("generated-003-01.jpg"), "all": True}
    ranked = reader.get("api/search", params=asked | {"verify": False}).json()["hits"]
    verified = reader.get("api/search", params=asked).json()["hits"]
    assert [hit["id"] for hit in ranked] == [hit["id"] for hit in verified]
    assert {hit["verdict"] for hit in ranked} == {None}
    assert [(hit["writer"], hit["verdict"]) for hit in verified[:2]] == [("Generated writer 3", "same")] * 2
    assert asked["page"] not in [hit["id"] for hit in verified]


def test_twenty_searches_at_once_each_get_their_own_answer(reader, jpeg):
    def best(writer):
        return reader.post("api/search", files={"file": ("q.jpg", jpeg(writer))}, params={"top": 2}).json()["hits"][0]

    writers = [1 + number % 12 for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        assert [hit["writer"] for hit in pool.map(best, writers)] == [f"Generated writer {n}" for n in writers]


def test_evidence_lies_on_the_ink_and_within_the_region_compared(reader):
    a, b = reader.id_of("generated-005-01.jpg"), reader.id_of("generated-005-02.jpg")
    asked = {"a": a, "b": b, "region_b": "0,400,1500,380"}
    record = reader.get("api/compare", params=asked).json()
    assert reader.get("api/verify", params=asked).json().items() <= record.items()
    assert record["shared"]
    for side, sheet in (("a", 1), ("b", 2)):
        page = generate_page(5, sheet)
        boxes = [box for shape in record["shared"] + record["apart"] for box in shape[side]["boxes"]]
        assert all(page[y : y + height, x : x + width].min() < 170 for x, y, width, height in boxes)
    assert min(y + height / 2 for _, y, _, height in boxes) > 350
    used = picture(reader.get(f"api/pages/{b}/ink", params={"region": asked["region_b"]}))[..., 3] > 240
    assert not used[:330].any()
    assert (page[used] < 190).mean() > 0.9


@pytest.mark.parametrize("fate", ["moved", "replaced"])
def test_pages_are_drawn_from_their_outlines_when_the_scan_is_gone(serve, tmp_path, fate):
    first, other = write_pages(tmp_path / "scans", writers=2, pages_each=1)
    with Archive(tmp_path / "archive") as archive:
        id_ = archive.ingest([first], workers=1)[0]["id"]
        first.unlink() if fate == "moved" else shutil.copy(other, first)
        client = serve(archive)
        assert client.get(f"api/pages/{id_}").json()["scan"] is False
        drawn = picture(client.get(f"api/pages/{id_}/image"))[..., 1]
        assert np.corrcoef(drawn.ravel(), generate_page(1, 1).ravel())[0, 1] > 0.8
        assert 0.03 < (picture(client.get(f"api/pages/{id_}/strip"))[..., 1] < 128).mean() < 0.3


def test_query_of_several_pages_has_an_id_for_each(reader, jpeg):
    pages = [Image.fromarray(generate_page(writer, 9)) for writer in (1, 6)]
    pages[0].save(book := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:])
    leaves = reader.post("api/queries", files={"file": ("book.tif", book.getvalue())}).json()["leaves"]
    found = [reader.get("api/search", params={"page": leaf["id"], "top": 1}).json() for leaf in leaves]
    assert [record["hits"][0]["writer"] for record in found] == ["Generated writer 1", "Generated writer 6"]
    assert reader.get(f"api/pages/{leaves[0]['id'][:-1]}3").status_code == 404
    files = {"a": ("book.tif", book.getvalue()), "b": ("b.jpg", jpeg(6, 10))}
    verdicts = [reader.post("api/verify", files=files, params={"page_a": page}).json()["verdict"] for page in (1, 2)]
    assert verdicts == ["different", "same"]


def test_bad_requests_get_a_sentence_that_names_the_cause(reader, jpeg):
    page, blank = reader.id_of("generated-001-01.jpg"), cv2.imencode(".png", np.full((400, 400), 255, np.uint8))[1]
    for response, status, cause in [
        (reader.post("api/queries", files={"file": ("half.jpg", jpeg(1)[:9000])}), 422, "half.jpg: .*truncated"),
        (reader.post("api/queries", files={"file": ("empty.png", b"")}), 422, "empty.png: .*empty"),
        (reader.post("api/search", files={"file": ("blank.png", blank.tobytes())}), 422, "blank.png: no handwriting"),
        (reader.get("api/search", params={"page": page, "region": "1,2,3"}), 400, "region"),
        (reader.get("api/search", params={"page": page, "region": "9000,0,10,10"}), 422, "1500 × 780"),
        (reader.get("api/search", params={"page": page, "where": "date=soon"}), 400, "not a date"),
        (reader.get("api/search", params={"page": "0" * 20}), 404, "no such page"),
        (reader.get("api/writers/nobody"), 404, "no group nobody"),
    ]:
        assert response.status_code == status
        assert re.search(cause, response.json()["error"])
        assert "samehand-queries" not in response.text


def test_each_person_can_undo_their_own_decision(editor):
    first, second = (group["id"] for group in editor.get("api/writers", params={"limit": 2}).json()["groups"])
    mine = editor.post(f"api/writers/{first}/name", json={"name": "Ann", "note": "signed"}).json()
    theirs = editor.post(f"api/writers/{second}/assign", json={"page": mine["example"]}).json()
    assert (mine["name"], mine["catalogued_as"], theirs["pages"]) == ("Ann", [], 4)
    answers = [editor.post("api/writers/undo", json={"decision": id_}) for id_ in (mine["decision"],) * 2 + (99,)]
    assert [answer.status_code for answer in answers] == [200, 400, 404]
    history = editor.get("api/writers/decisions", params={"page": mine["example"]}).json()["decisions"]
    assert [(each["note"], bool(each["withdrawn"])) for each in history] == [("", False), ("signed", True)]
    editor.post("api/writers/take-out", json={"pages": [mine["example"]]}).raise_for_status()
    editor.post("api/writers/name-page", json={"page": mine["example"], "name": "Bob"}).raise_for_status()
    page = editor.get(f"api/pages/{mine['example']}").json()
    assert (page["writer"], page["writer_from"], page["group"]) == ("Bob", "person", None)
    assert editor.get("api/pages", params={"where": "writter="}).status_code == 400


def test_scripts_have_their_media_type_whatever_the_system_says(serve, archive):
    mimetypes.add_type("text/plain", ".js")
    assert serve(archive).get("static/app.js").headers["content-type"].startswith("text/javascript")


def test_decisions_about_writers_survive_regrouping_and_refitting_and_can_be_undone(editor):
    def group_of(name):
        return editor.get(f"api/writers/{editor.get(f'api/pages/{editor.id_of(name)}').json()['group']}").json()

    first, second = group_of("generated-001-01.jpg"), group_of("generated-002-01.jpg")
    editor.post(f"api/writers/{first['id']}/name", json={"name": " The miller’s clerk "}).raise_for_status()
    assert editor.post("api/writers/merge", json={"groups": [first["id"], second["id"]]}).json()["pages"] == 6
    editor.post("api/writers/take-out", json={"page": editor.id_of("generated-002-03.jpg")}).raise_for_status()
    editor.site.archive.adapt(workers=1)
    editor.post("api/writers/regroup").raise_for_status()
    assert finished(editor)["error"] is None
    largest = editor.get("api/writers", params={"limit": 1}).json()
    assert [(group["name"], group["pages"]) for group in largest["groups"]] == [("The miller’s clerk", 5)]
    assert largest["next_offset"] == 1
    assert all(editor.post("api/writers/undo").json()["undone"] for _ in range(3))
    assert editor.post("api/writers/undo").json() == {"undone": None}
    assert group_of("generated-001-01.jpg") == first


def test_every_view_has_its_data_on_either_store(serve, location, jpeg, library, tmp_path):
    with Archive(location) as archive:
        client = serve(archive, scans=tmp_path / "kept")
        assert client.get("api/pages").json()["total"] == 0
        names = {"f2.jpg": (2, 1), "f10.jpg": (7, 1), "f1.jpg": (2, 2), "f11.jpg": (7, 2)}
        files = [("files", (name, jpeg(*sheet))) for name, sheet in names.items()]
        client.post(
            "api/ingest", files=[*files, ("files", ("half.jpg", jpeg(1)[:9000]))], data={"volume": "Diary"}
        ).raise_for_status()
        client.post("api/ingest/address", json={"url": library}).raise_for_status()
        client.post("api/writers/regroup").raise_for_status()
        job = finished(client)
        assert (job["outcomes"], job["error"]) == ({"indexed": 6, "failed": 1}, None)
        assert [page["source"] for page in client.get("api/failures").json()["pages"]] == [
            str(tmp_path / "kept/volumes/Diary/half.jpg")
        ]

        page = client.id_of("f1.jpg")
        volume = client.get("api/volume", params={"page": page}).json()["pages"]
        assert [leaf["name"] for leaf in volume] == ["f1.jpg", "f2.jpg", "f10.jpg", "f11.jpg", "half.jpg"]
        assert volume[0]["group"] == volume[1]["group"] != volume[2]["group"] == volume[3]["group"]
        assert [each["pages"] for each in client.get("api/volumes").json()["volumes"]] == [4, 2]
        assert [group["pages"] for group in client.get("api/writers").json()["groups"]] == [3, 3]
        assert picture(client.get(f"api/writers/{volume[0]['group']}/shapes")).min() < 100
        (hit,) = client.get("api/search", params={"page": page, "other_volumes": True, "top": 1}).json()["hits"]
        assert (hit["label"], hit["verdict"]) == ("1r", "same")
        assert client.get(f"api/pages/{hit['id']}").json()["scan"] is True


def test_openapi_describes_the_records(reader):
    described = reader.get("openapi.json").json()
    answer = described["paths"]["/api/search"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    assert answer["$ref"].endswith("/SearchRecord")
    assert {"source", "page", "score", "verdict", "log10_lr"} <= set(
        described["components"]["schemas"]["Hit"]["required"]
    )


@posix_only
def test_serve_command_answers_refuses_a_taken_port_and_cleans_up(grouped, samehand, tmp_path, jpeg, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "samehand", "serve", "--archive", grouped, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url, port = re.search(r"(http://127.0.0.1:(\d+)/)", server.stderr.readline()).groups()
            sent = httpx.post(f"{url}api/queries", files={"file": ("q.jpg", jpeg(1))}, timeout=120, trust_env=False)
            assert sent.status_code == 201
            assert len(list(tmp_path.glob("samehand-queries-*/q*"))) == 1
            second = samehand("serve", "--archive", grouped, "--port", port)
            assert (second.status, "--port" in second.err) == (1, True)
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
    assert not list(tmp_path.glob("samehand-queries-*"))


def test_check_names_damage_and_repairs_it_only_when_asked(serve, archive):
    client = serve(archive)
    next(Path(archive.location).glob("*.short")).write_bytes(b"cut")
    assert [client.post("api/check", json={"repair": repair}).json()["sound"] for repair in (False, True)] == [
        False,
        True,
    ]
    assert serve(archive, read_only=True).post("api/check").status_code == 403
