import shutil

import pytest

from samehand import Archive
from samehand.places import UPLOADS_MARK
from samehand.store import copying
from samehand.store.interface import Match
from tests.sheets import in_process, save
from tests.workers import to_the_last_digit


def contents(archive):
    store = archive.store
    pages = list(store.scan())
    ids = [page.id for page in pages]
    return {
        "model": store.model_bytes(store.model_id()),
        "pages": pages,
        "outlines": {id: each.to_bytes() for id, each in store.outlines(ids).items()},
        "descriptions": {id: each.to_bytes() for id, each in store.descriptions(store.model_id(), ids).items()},
        "thumbnails": store.thumbnails(ids),
        "matches": list(store.matches()),
        "state": {name: store.state(name) for name in store.state_names()},
    }


def test_there_and_back_again_loses_nothing(archive, opensearch_location, scans, tmp_path, samehand):
    (tmp_path / "broken.jpg").write_bytes(b"not a scan")
    archive.ingest(tmp_path / "broken.jpg")
    a, b = sorted(page.id for page in archive.store.find(limit=2))
    archive.store.put_matches([Match(a, b, 0.5, "same", 2.5, archive.model.id)])
    (there,) = samehand("copy", archive.store.location, opensearch_location, "--json").records
    assert (there["pages"], there["matches"]) == (37, 1)
    assert samehand("copy", tmp_path / "back", "--archive", opensearch_location).status == 0
    query = scans / "generated-002-01.jpg"
    hits = archive.search(query, all=True)[0]["hits"]
    for place in (opensearch_location, tmp_path / "back"):
        with Archive(place) as copy:
            assert contents(copy) == contents(archive)
            assert copy.search(query, all=True)[0]["hits"] == to_the_last_digit(hits)


def test_copy_cut_short_is_finished_by_the_next(archive, location, monkeypatch, samehand, scans, tmp_path):
    monkeypatch.setattr(copying, "PAGES_PER_BATCH", 4)

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copying.copy_archive(archive.location, location, interrupt)
    for command in ("status",), ("export", "pages"), ("ingest", scans), ("copy", tmp_path / "second"):
        ran = samehand(*command, "--archive", location)
        assert (ran.status, "not whole" in ran.err, ran.out) == (1, True, "")
    archive.store.remove([archive.store.find(limit=1)[0].id])
    copying.copy_archive(archive.location, location)
    assert not samehand("status", "--archive", location).err
    with Archive(location) as copy:
        assert contents(copy) == contents(archive)


def test_an_archive_with_pages_is_never_overwritten(archive, ingested, samehand):
    before = contents(archive)
    refused = samehand("copy", ingested, archive.store.location)
    assert refused.status == 1 and "holds pages already" in refused.err
    assert samehand("copy", archive.store.location, archive.store.location).status == 2
    assert contents(archive) == before


def test_uploads_go_with_a_renamed_archive_and_with_its_copy(tmp_path):
    with in_process(tmp_path / "first") as archive:
        archive.open(create=True)
        (id_,) = (record["id"] for record in archive.ingest(save(tmp_path / "first" / "uploads" / "a.jpg", 1)))
    (tmp_path / "first").rename(tmp_path / "renamed")
    with Archive(tmp_path / "renamed") as archive:
        assert archive.page(id_)["source"] == str(tmp_path / "renamed" / "uploads" / "a.jpg")
        archive.copy_to(tmp_path / "backup")
    shutil.rmtree(tmp_path / "renamed")
    with in_process(tmp_path / "backup") as backup:
        assert (backup.page(id_)["source"], backup.status()["missing"]) == (str(tmp_path / "backup/uploads/a.jpg"), 0)
        assert [record["status"] for record in backup.ingest(tmp_path / "backup" / "uploads")] == ["unchanged"]


def test_backup_of_a_cluster_has_the_scans_that_its_server_was_sent(opensearch_location, tmp_path):
    scans = save(tmp_path / "sent" / "box" / "a.jpg", 1), save(tmp_path / "own" / "b.jpg", 2)
    (tmp_path / "sent" / UPLOADS_MARK).touch()
    with in_process(opensearch_location) as archive:
        archive.ingest(scans)
        archive.copy_to(tmp_path / "backup")
    with Archive(tmp_path / "backup") as backup:
        assert [page.source for page in backup.store.scan()] == [
            str(tmp_path / "backup/uploads/box/a.jpg"),
            str(scans[1]),
        ]
        assert backup.status()["missing"] == 0
