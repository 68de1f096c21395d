import json
import shutil

import cv2
import pytest

from samehand import Archive
from samehand.generated import generate_page
from samehand.progress import no_progress
from samehand.store.interface import Match
from samehand.verification import verdicts
from samehand.writers import blocks, grouping, jobs
from samehand.writers.grouping import group_archive
from samehand.writers.jobs import run_step
from samehand.writers.linking import NEIGHBOURS
from samehand.writers.listing import group_records
from samehand.writers.partition import Partition


@pytest.fixture(scope="module")
def grouped_folder(scans, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grouped") / "archive"
    with Archive(folder) as archive:
        archive.ingest(scans)
        archive.group()
    return folder


@pytest.fixture
def grouped(grouped_folder, tmp_path):
    with Archive(shutil.copytree(grouped_folder, tmp_path / "archive")) as archive:
        yield archive


@pytest.fixture
def ungrouped(grouped_folder, tmp_path):
    with Archive(shutil.copytree(grouped_folder, tmp_path / "ungrouped")) as archive:
        archive.store.update({id_: {"group": None} for id_ in archive.store.ids()})
        yield archive


def state(archive):
    """Records by "writer-sheet"."""
    return {record["source"][-9:-4]: record for record in group_records(archive.store)}


def groups(archive):
    return {name: record["group"] for name, record in state(archive).items()}


def add(archive, folder, pages, **options):
    folder.mkdir(exist_ok=True)
    for writer, sheet in pages:
        cv2.imwrite(str(folder / f"{writer:02}-{sheet:02}.png"), generate_page(writer, sheet))
    archive.ingest(folder, **options)


def test_groups_are_the_writers_and_hand_changes_are_found(grouped):
    found = state(grouped)
    assert len({(name[:2], record["group"]) for name, record in found.items()}) == 12
    assert len({record["group"] for record in found.values()} - {None}) == 12
    assert [name for name in found if found[name]["hand_changes"]] == [f"{writer:02}-01" for writer in range(2, 13)]


@pytest.mark.parametrize("after_ingest", [False, True])
def test_groups_keep_their_ids_as_the_archive_grows(grouped, tmp_path, after_ingest):
    before = groups(grouped)
    add(grouped, tmp_path / "new", [(1, 4), (1, 5), (1, 6), (1, 7), (20, 1), (20, 2), (21, 1)], match=after_ingest)
    if not after_ingest:
        grouped.group()
    after = groups(grouped)
    assert before.items() <= after.items()
    assert {after[f"01-0{sheet}"] for sheet in range(1, 8)} == {before["01-01"]}
    assert after["20-01"] == after["20-02"] not in {None, *before.values()}
    assert after["21-01"] is None


def test_decisions_survive_regrouping_and_refitting_and_can_be_undone(scans, location, tmp_path):
    with Archive(location) as archive:
        archive.ingest(sorted(scans.glob("*-00[1-5]-*")))
        archive.group()
        first = state(archive)
        archive.name(first["01-01"]["group"], "  Anne   Lister ")
        archive.merge(first["02-01"]["group"], first["03-01"]["group"])
        archive.take_out(first["04-02"]["id"])
        add(archive, tmp_path / "new", [(1, 4)])
        archive.adapt(workers=1)
        archive.group()
        now = state(archive)
        assert [now[f"01-0{sheet}"]["writer"] for sheet in (1, 2, 3, 4)] == ["Anne Lister"] * 4
        assert {now[name]["group"] for name in now if name[:2] in ("02", "03")} == {first["02-01"]["group"]}
        assert [now[f"04-0{n}"]["group"] for n in (1, 2, 3)] == [first["04-01"]["group"], None, first["04-01"]["group"]]
        assert archive.identify(generate_page(1, 9))[0]["writer"] == "Anne Lister"

        assert [archive.undo()["kind"] for _ in range(3)] == ["take out", "merge", "name"]
        assert archive.undo() is None
        undone = state(archive)
        assert undone.pop("01-04")["writer"] is None
        assert undone == first
        archive.group()
        assert {name: record for name, record in state(archive).items() if name != "01-04"} == first


def test_a_page_taken_out_of_a_named_group_loses_the_name_for_good(grouped):
    first = state(grouped)
    grouped.name(first["01-01"]["group"], "Clerk")
    grouped.take_out(first["01-03"]["id"])
    grouped.name(first["01-01"]["group"], "The clerk")
    grouped.group()
    assert [state(grouped)[f"01-0{sheet}"]["writer"] for sheet in (1, 2, 3)] == ["The clerk", "The clerk", None]


def test_catalogue_names_join_and_part_pages(grouped):
    first = state(grouped)
    names = {"01-01": "Ann", "01-02": "Bob", "02-01": "Cyd", "03-01": "CYD"}
    grouped.store.update({first[name]["id"]: {"writer": writer} for name, writer in names.items()})
    grouped.group()
    now = groups(grouped)
    assert now["01-01"] != now["01-02"] and now["01-03"] in {now["01-01"], now["01-02"]} - {None}
    assert now["02-01"] == now["03-01"] is not None


def test_regrouping_says_what_it_changed(grouped, tmp_path):
    assert grouped.regroup() == {"groups": 12, "alone": 0, "joined": 0, "left": 0, "moved": 0}
    add(grouped, tmp_path / "new", [(1, 4), (21, 1)], match=False)
    assert grouped.regroup() == {"groups": 12, "alone": 1, "joined": 1, "left": 0, "moved": 0}


def test_an_old_match_does_not_rejoin_what_is_apart(grouped, tmp_path):
    before = state(grouped)
    pair = sorted([before["01-01"]["id"], before["02-01"]["id"]])
    grouped.store.put_matches([Match(*pair, 4, "same", 4, grouped.model_id)])
    add(grouped, tmp_path / "new", [(1, 4)], match=True)
    now = groups(grouped)
    assert now["01-04"] == now["01-01"] != now["02-01"]


def test_a_doubtful_join_is_suggested_and_not_made(grouped, monkeypatch):
    monkeypatch.setattr(verdicts, "MIN_RIVALS", 10**60)
    assert grouped.regroup()["groups"] == 0
    offered = grouped.suggestions()
    assert [each["a"]["source"][-9:-7] == each["b"]["source"][-9:-7] for each in offered[:24]] == [True] * 24
    assert [each["log10_lr"] for each in offered] == sorted((each["log10_lr"] for each in offered), reverse=True)


def test_review_starts_with_the_page_that_does_not_belong(grouped):
    first = state(grouped)
    grouped.store.update({first["04-01"]["id"]: {"group": first["07-01"]["group"]}})
    odd, *others = grouped.review(first["07-01"]["group"])
    assert (odd["id"], odd["verdict"], len(others)) == (first["04-01"]["id"], "different", 3)


def test_groups_do_not_depend_on_blocks_workers_or_jobs_that_run_twice(grouped, ungrouped, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_PAGES", 5)  # which cuts most hands in two
    monkeypatch.setattr(jobs, "RELIED_ON", 4)  # so that a hand of two pages asks as a large one does

    def twice_and_backwards(step, batches):
        results = [run_step(ungrouped.store, step, **batch) for batch in batches for _ in range(2)]
        assert results[::2] == results[1::2]
        return reversed(json.loads(json.dumps(results[::2])))

    group_archive(ungrouped.store, twice_and_backwards, no_progress)
    assert groups(ungrouped) == groups(grouped)
    ungrouped.store.update({id_: {"group": None} for id_ in ungrouped.store.ids()})
    ungrouped.regroup(workers=2)
    assert groups(ungrouped) == groups(grouped)


def test_decisions_hold_across_blocks(grouped, monkeypatch):
    first = state(grouped)
    grouped.take_out(first["04-02"]["id"])
    grouped.name(first["05-01"]["group"], "Ann")
    expected = state(grouped)
    monkeypatch.setattr(blocks, "BLOCK_PAGES", 4)
    grouped.regroup(workers=1)
    assert state(grouped) == expected


@pytest.mark.parametrize("stage", ["Comparing hands", "Storing groups"])
def test_a_stopped_grouping_loses_nothing(grouped, tmp_path, monkeypatch, stage):
    def stop(now, done, total):
        if now == stage:
            raise KeyboardInterrupt

    monkeypatch.setattr(grouping, "WRITE_BATCH", 1)
    grouped.name(state(grouped)["01-01"]["group"], "Ann")
    before = state(grouped)
    add(grouped, tmp_path / "new", [(1, 4), (20, 1), (20, 2)], match=False)
    with pytest.raises(KeyboardInterrupt):
        grouped.regroup(progress=stop)
    assert {name: state(grouped)[name]["group"] for name in before} == {name: before[name]["group"] for name in before}
    grouped.ingest(tmp_path / "new")
    now = state(grouped)
    assert now["01-04"]["writer"] == "Ann" and now["20-01"]["group"] == now["20-02"]["group"] is not None


def test_an_ingest_reads_only_the_hands_near_its_pages(grouped, tmp_path, monkeypatch):
    read, add_pages = [], Partition.add

    def counting(partition, pages, **options):
        add_pages(partition, (read.append(page.id) or page for page in pages), **options)

    monkeypatch.setattr(Partition, "add", counting)
    add(grouped, tmp_path / "new", [(1, 4)])
    assert groups(grouped)["01-04"] == groups(grouped)["01-01"]
    assert 4 <= len(read) <= 4 + 3 * NEIGHBOURS
    assert [page.source[-9:-4] for page in grouped.store.scan() if page.matched] == ["01-04"]
    read.clear()
    grouped.ingest(tmp_path / "new", match=True)
    assert not read and all(page.matched for page in grouped.store.scan())


def test_an_ingest_follows_names_and_decisions_to_pages_that_are_no_neighbours(grouped, tmp_path):
    first = state(grouped)
    grouped.store.update({first["07-01"]["id"]: {"writer": "Cyd"}})
    grouped.take_out(first["02-03"]["id"])
    add(grouped, tmp_path / "new", [(2, 4), (21, 1)], match=False)
    grouped.store.update({state(grouped)["21-01"]["id"]: {"writer": "CYD"}})
    grouped.ingest(tmp_path / "new")
    now = groups(grouped)
    assert now["21-01"] == now["07-02"] == first["07-01"]["group"]
    assert now["02-04"] and now["02-03"] != now["02-01"] == first["02-01"]["group"]
