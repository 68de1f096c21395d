"""Damage is refused before it is used, named by `check`, and mended by `check --repair`."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from samehand import ArchiveError
from samehand.store import hand_terms
from samehand.store.opensearch.documents import from_text, to_text
from tests.sheets import damaged, in_process, save

FLAT_FILES = ("rows", "short", "graphemes", "bigrams", "trigrams")
TABLES = ("outlines", "thumbnails", "descriptions", "records", "frequencies", "models")


def fill(location, scans):
    with in_process(location) as archive:
        records = archive.ingest([save(scans / f"{number}.jpg", number) for number in range(1, 5)])
        archive.name(records[0]["id"], "Anne")
        return answers(archive)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return folder / "archive", fill(folder / "archive", folder / "scans")


@pytest.fixture
def folder(sound, tmp_path):
    return shutil.copytree(sound[0], tmp_path / "archive")


def answers(archive):
    """Reads every part that a search does."""
    query = archive.exhibit(archive.pages()["pages"][1]["id"]).query
    ways = [{"method": "paper", "level": level} for level in FLAT_FILES[2:]] + [{}]
    found = [archive.search(query, all=True, verify=not way, **way)[0]["hits"] for way in ways]
    return [[(hit["id"], hit["writer"], round(hit["score"], 3), hit["verdict"]) for hit in hits] for hits in found]


def assert_refused_then_mended(location, expected):
    with in_process(location) as archive:
        try:
            assert answers(archive) == expected
        except ArchiveError as error:
            assert "check --repair" in str(error)
        found = archive.check()
        assert found["damage"] and not found["sound"]
        mended = archive.check(repair=True)
        assert mended["sound"] and all(each["repaired"] for each in mended["damage"])
        assert answers(archive) == expected
        return found["damage"]


def spoil(folder, table, change, where="1"):
    with closing(sqlite3.connect(folder / "archive.sqlite")) as database, database:
        key, data = database.execute(f"SELECT rowid, data FROM {table} WHERE {where} ORDER BY rowid").fetchone()
        data = change(data.encode()).decode(errors="replace") if isinstance(data, str) else change(data)
        database.execute(f"UPDATE {table} SET data = ? WHERE rowid = ?", (data, key))


@pytest.mark.parametrize("part", FLAT_FILES)
def test_damaged_flat_file_never_gives_other_hits_and_is_rebuilt(sound, folder, part):
    (path,) = folder.glob(f"model-*.{part}")
    whole, chance = path.read_bytes(), random.Random(part)
    for _ in range(8):
        path.write_bytes(damaged(whole, chance))
        with in_process(folder) as archive, pytest.raises(ArchiveError, match="check --repair"):
            answers(archive)
    assert path.name in assert_refused_then_mended(folder, sound[1])[0]["reason"]


@pytest.mark.parametrize("table", TABLES)
def test_damaged_value_is_named_and_made_again(sound, folder, table):
    spoil(folder, table, lambda data: damaged(data, random.Random(table)))
    damage = assert_refused_then_mended(folder, sound[1])
    assert table in ("frequencies", "models") or [Path(each["source"]).name for each in damage] == ["1.jpg"]


def test_lost_filter_terms_are_made_again(sound, folder):
    with closing(sqlite3.connect(folder / "archive.sqlite")) as database, database:
        database.execute("DELETE FROM terms WHERE term LIKE 'file%'")
    assert_refused_then_mended(folder, sound[1])
    with in_process(folder) as archive:
        assert archive.pages(where="file=2.jpg")["total"] == 1


def test_damaged_index_of_the_database_is_made_again(sound, folder):
    with closing(sqlite3.connect(path := folder / "archive.sqlite")) as database:
        (id_,) = database.execute("SELECT id FROM pages WHERE source LIKE '%4.jpg'").fetchone()
        (root,) = database.execute("SELECT rootpage FROM sqlite_schema WHERE name LIKE '%autoindex_pages%'").fetchone()
    data = path.read_bytes()
    at = data.index(id_.encode(), 4096 * (root - 1))
    path.write_bytes(data[:at] + b"z" + data[at + 1 :])
    assert assert_refused_then_mended(folder, sound[1])[0]["part"] == "database"


def spoil_on_cluster(location, index, field, at):
    with httpx.Client(trust_env=False, timeout=60) as cluster:
        cluster.post(f"{location}.samehand.*/_refresh").raise_for_status()
        hit = cluster.get(f"{location}.samehand.{index}/_search?sort=_id").json()["hits"]["hits"][at]
        address = f"{location.rpartition('/')[0]}/{hit['_index']}/_doc/{hit['_id']}"
        value = to_text(damaged(from_text(hit["_source"][field]), random.Random(at)))
        cluster.put(f"{address}?refresh=true", json={field: value}).raise_for_status()
    return hit["_id"]


def test_damaged_page_on_a_cluster_is_made_again_or_leaves_the_index(opensearch_location, tmp_path, monkeypatch):
    expected = fill(opensearch_location, tmp_path / "scans")
    spoil_on_cluster(opensearch_location, "outlines", "outlines", 0)
    spoil_on_cluster(opensearch_location, "descriptions*", "description", 1)
    damage = assert_refused_then_mended(opensearch_location, expected)
    assert sorted(each["part"] for each in damage) == ["description", "outlines"]

    shutil.rmtree(tmp_path / "scans")
    lost = spoil_on_cluster(opensearch_location, "outlines", "outlines", 0)
    monkeypatch.setattr(hand_terms, "SCANNED", 1)
    with in_process(opensearch_location) as archive:
        short = archive.store.descriptions(archive.model_id, [lost])[lost].short
        archive.check(repair=True)
        found = [each.page.id for each in archive.store.nearest_by_signature(archive.model_id, short, (), 4)]
        assert len(found) == 3 and lost not in found


def test_outlines_whose_scan_is_away_wait_for_it_with_their_id_and_name(tmp_path, samehand):
    expected = fill(folder := tmp_path / "archive", tmp_path / "scans")
    assert samehand("check", "--archive", folder).status == 0
    (tmp_path / "scans").rename(tmp_path / "away")
    spoil(folder, "outlines", lambda data: data[:-9])
    ran = samehand("check", "--archive", folder)
    assert (ran.status, "1.jpg" in ran.out, "--repair" in ran.out) == (1, True, True)
    assert samehand("check", "--repair", "--archive", folder).status == 1
    with in_process(folder) as archive:
        assert (archive.status()["pages"], archive.status()["failed"]) == (3, 1)
        assert archive.copy_to(tmp_path / "backup")["pages"] == 4
        archive.ingest(tmp_path / "away")
        assert (answers(archive), archive.status()["failed"]) == (expected, 0)


def test_damaged_decision_is_reported_and_the_others_stand(folder):
    with in_process(folder) as archive:
        archive.name(archive.pages()["pages"][1]["id"], "Bernard")
    spoil(folder, "state", lambda data: data[:-3], "name LIKE 'decision-%'")
    with in_process(folder) as archive:
        assert [each["repaired"] for each in archive.check(repair=True)["damage"]] == [False]
        assert [each["name"] for each in archive.decisions()] == ["Bernard"]
