"""Archives as the first release wrote them (see released/make.py) open whole, on both stores and without scans."""

import json
import os
import sqlite3
import tarfile
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from samehand import Archive, ArchiveError
from samehand.addresses import is_url
from samehand.ingest import adapt, upkeep
from samehand.search.queries import StoredQuery
from samehand.store import migration
from samehand.store.embedded import nearest
from samehand.store.opening import open_as_it_is, open_store
from samehand.store.opensearch import candidates
from samehand.store.opensearch.documents import to_text
from tests.gateway import PASSWORD, secured
from tests.sheets import InProcess, in_process
from tests.store.test_first_pass import index_early

# They follow from the log of decisions, which is looked at by itself.
DERIVED = {"group_name"}


@pytest.fixture
def released(location, tmp_path):
    """Puts the archive at `location` and two scans in `moved`, and gives what the release showed of it."""
    with tarfile.open(Path(__file__).with_name("released") / "archives.tar.xz") as packed:
        files = {os.path.normpath(each.name): packed.extractfile(each).read() for each in packed if each.isfile()}
    (tmp_path / "moved").mkdir()
    for name in "3.jpg", "4.jpg":
        (tmp_path / "moved" / name).write_bytes(files[name])
    shown = json.loads(files["shown.json"])["opensearch" if is_url(location) else "embedded"]
    if is_url(location):
        restore_indices(location, files["indices.json"].decode(), shown["model"], files["model.npz"])
    else:
        Path(location).mkdir()
        for name in (name for name in files if name.startswith("archive")):
            Path(location, Path(name).name).write_bytes(files[name])
        with closing(sqlite3.connect(Path(location, "archive.sqlite"))) as database, database:
            database.execute("UPDATE models SET data = ?", (files["model.npz"],))
    return shown


def restore_indices(location, dump, model_id, model_bytes):
    server, _, name = location.rpartition("/")
    with httpx.Client(base_url=server, trust_env=False, timeout=60) as cluster:
        lines = []
        for index, saved in json.loads(dump.replace('"as-released', f'"{name}')).items():
            documents = saved.pop("documents")
            saved["settings"] |= (anywhere := {"auto_expand_replicas": "0-all"})  # suits any number of zones
            if ".pages." in index:
                # Cloned from a name that no template matches, so that it lacks the fields that have been added since.
                cluster.put(f"/{name}.samehand.old", json={**saved, "aliases": {}}).raise_for_status()
                cluster.put(f"/{name}.samehand.old/_block/write").raise_for_status()
                clone = {"aliases": saved["aliases"], "settings": {"index.blocks.write": None, **anywhere}}
                cluster.post(
                    f"/{name}.samehand.old/_clone/{index}?wait_for_active_shards=1", json=clone
                ).raise_for_status()
            else:
                cluster.put(f"/{index}", json=saved).raise_for_status()
            if ".state." in index:
                model = f"{model_id}/model"
                documents[model] = {"name": model, "value": to_text(model_bytes), "facts": {"parts": []}}
            for id_, document in documents.items():
                lines += [{"index": {"_index": index, "_id": id_}}, document]
        body, kind = "".join(json.dumps(line) + "\n" for line in lines), {"content-type": "application/x-ndjson"}
        assert not cluster.post("/_bulk?refresh=true", content=body, headers=kind).json()["errors"]


def assert_whole(archive, shown):
    pages = {page.id: page for page in archive.store.scan()}
    assert list(pages) == [page["id"] for page in shown["pages"]]
    for old in shown["pages"]:
        assert {name: getattr(pages[old["id"]], name) for name in old.keys() - DERIVED} == {
            name: old[name] for name in old.keys() - DERIVED
        }
    assert [page["writer"] for page in archive.pages(where="writer_from=person")["pages"]] == ["Bernard"] * 3
    assert [Path(page["source"]).name for page in archive.pages(where=["box=7", "date=1791"])["pages"]] == ["2.jpg"]
    assert sorted(archive.store.counts("writer_key").values()) == [2, 3]
    assert len(archive.decisions()) == 3
    assert archive.store.state(migration.UNFINISHED_UPGRADE) is None
    assert archive.check()["damage"] == []


def test_killed_upgrade_is_finished_by_the_next_command_and_nothing_is_lost(released, location, tmp_path, monkeypatch):
    upgraded, calls = migration.upgraded, iter(range(4))

    def killed(*arguments, **options):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return upgraded(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migration, "upgraded", killed)
        Archive(location).status()
    with in_process(location) as archive:
        assert_whole(archive, released)
        ids = {Path(page["source"]).name: page["id"] for page in released["pages"]}
        (search,) = archive.search(StoredQuery(ids["1.jpg"]), all=True, verify=False, method="paper")
        assert {hit["id"]: hit["score"] for hit in search["hits"]} == pytest.approx(dict(released["hits"]), abs=1e-4)
        assert archive.status()["missing"] == 8

        # Scans turn up in another place. The one that was there twice becomes one page, under both its ids.
        three, four = (record["id"] for record in archive.ingest(tmp_path / "moved"))
        assert three == ids["3.jpg"] and four in (ids["4.jpg"], ids["copy-of-4.jpg"])
        for twice in map(archive.page, [ids["4.jpg"], ids["copy-of-4.jpg"]]):
            assert (twice["id"], twice["writer"], twice["fields"]["box"]) == (four, "Bernard", "8")

        # An id that was made from a path comes back with its page.
        archive.remove(ids["3.jpg"])
        assert archive.ingest(tmp_path / "moved" / "3.jpg")[0]["id"] == ids["3.jpg"]
        assert archive.page(ids["3.jpg"])["writer"] == "Bernard"


def test_archive_that_cannot_be_written_says_so_and_its_copy_is_upgraded(released, location, tmp_path, monkeypatch):
    with ExitStack() as stack:
        source = location
        if is_url(location):
            server, _, name = location.rpartition("/")
            front = stack.enter_context(secured(server, tmp_path / "ca.pem"))
            source = f"{front}/{name}"
            for variable, value in {"USER": "reader", "PASSWORD": PASSWORD, "CA_FILE": tmp_path / "ca.pem"}.items():
                monkeypatch.setenv(f"SAMEHAND_{variable}", str(value))
        else:
            access = os.access
            monkeypatch.setattr(os, "access", lambda path, *rest: str(path) != location and access(path, *rest))
        with pytest.raises(ArchiveError, match=r"needs the right to write.*samehand copy"):
            Archive(source).status()
        assert Archive(source).copy_to(tmp_path / "copy")["pages"] == len(released["pages"])
        with closing(open_as_it_is(source)) as store:
            assert store.format == 2
    with Archive(tmp_path / "copy") as copy:
        assert_whole(copy, released)


def test_upgrade_ends_with_the_refit_that_is_due_even_if_that_is_killed(released, location, monkeypatch):
    class Killed(InProcess):
        def redo(self, model_id, ids):
            yield from super().redo(model_id, ids[:3])
            raise KeyboardInterrupt

    monkeypatch.setattr(adapt, "MIN_PAGES", 5)
    with closing(open_store(location)) as other, other.exclusive("upgrade"), Archive(location) as meanwhile:
        assert meanwhile.pages(where="writer_from=person")["total"] == 3
        assert meanwhile.model_id == released["model"]
    monkeypatch.setattr(upkeep, "LocalRunner", lambda store, _: Killed(SimpleNamespace(store=store)))
    with Archive(location) as archive, pytest.raises(KeyboardInterrupt):
        archive.status()
    monkeypatch.setattr(upkeep, "LocalRunner", lambda store, _: InProcess(SimpleNamespace(store=store)))
    with Archive(location) as archive:
        assert_whole(archive, released)
        assert (archive.model_id != released["model"], archive.status()["adapted_at"]) == (True, 7)


def test_upgraded_pages_are_in_the_inverted_index_before_any_refit(released, location, monkeypatch):
    index_early(monkeypatch, block_rows=1, pages=1)
    with closing(open_store(location)) as store:
        tiers = nearest.tiers
        monkeypatch.setattr(nearest, "tiers", lambda *given: [next(tiers(*given))])  # no scan of the rest
        monkeypatch.setattr(candidates, "_best", lambda *given: [])
        ((_, shorts),) = store.short_signatures(released["model"])
        found = store.neighbours(released["model"], shorts, 1)
        assert [score for ((_, score),) in found] == (shorts.astype(int) ** 2).sum(axis=1).tolist()
        assert is_url(location) or any(Path(location).glob("*.postings"))
