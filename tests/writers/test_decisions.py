"""Decisions need no handwriting, so the pages are made up. a0, a1 and a2 are group A; z0 and z1 are alone."""

import json
import random
import zlib
from contextlib import suppress
from dataclasses import replace

import pytest

from samehand import Archive, ArchiveError, NotFound, StoredQuery, UsageError
from samehand.store.filters import equal
from samehand.writers import applying, decisions
from samehand.writers.log import read_log
from samehand.writers.partition import empty_partition
from tests.store.test_stores import made_up

IDS = [*(f"{letter}{number}" for letter in "abc" for number in range(3)), "z0", "z1"]


def put(archive, ids, **fields):
    pages = [made_up(IDS.index(id_), **fields) for id_ in ids]
    pages = [replace(each, page=replace(each.page, id=id_)) for id_, each in zip(ids, pages, strict=True)]
    archive.store.put(archive.model_id, pages)


def fill(archive):
    archive.open(create=True)
    put(archive, IDS)
    archive.store.update({id_: {"group": id_[0].upper()} for id_ in IDS[:9]})
    return archive


@pytest.fixture
def small(tmp_path):
    with Archive(tmp_path / "small") as archive:
        yield fill(archive)


def hands(archive):
    groups = {}
    for page in archive.store.scan():
        groups.setdefault(page.group or page.id, []).append(page.id)
    return {" ".join(sorted(ids)) for ids in groups.values() if len(ids) > 1}


def names(archive):
    return {page["id"]: (page["writer"], page["writer_from"]) for page in archive.pages()["pages"] if page["writer"]}


def may_join(archive, a, b):
    with empty_partition(decisions.read_rules(archive.store)) as partition:
        partition.add(archive.store.scan())
        return partition.may_join(a, b)


def test_a_persons_name_outranks_the_catalogue_and_returns_with_a_removed_page(location):
    with Archive(location) as archive:
        fill(archive).store.update({id_: {"writer": "Smith"} for id_ in ("a0", "a1", "b0")})
        archive.name("A", "Ann", note="by her signature")
        archive.store.remove(["a0"])
        archive.name("A", "Anne")
        put(archive, ["a0"], writer="Smith")
        archive.store.update({"z0": {"group": "A"}})  # as a regrouping might
        applying.apply_decisions(archive.store)
        anne = dict.fromkeys(["a0", "a1", "a2"], ("Anne", "person")) | {"z0": ("Anne", "inferred")}
        assert names(archive) == anne | {"b0": ("Smith", "catalogue")}
        assert [archive.pages(where={"writer": name})["total"] for name in ("anne", "smith")] == [4, 1]
        assert "a0 a1 a2 z0" in hands(archive) and not may_join(archive, "a0", "b0")
        latest, first = archive.decisions(page="a0")
        assert (latest["name"], first["note"], first["when"][:2]) == ("Anne", "by her signature", "20")
        archive.name("A", None)
        assert set(names(archive).values()) == {("Smith", "catalogue")}


def test_withdrawing_one_decision_leaves_the_others(small):
    before = hands(small)
    merge, _, other = small.merge("A", "B"), small.name("A", "Ann"), small.name("C", "Cyd")
    assert small.undo(merge["id"])["withdrawn"]
    assert hands(small) == before
    assert {id_[0] + name for id_, (name, _) in names(small).items()} == {"aAnn", "cCyd"}
    assert small.undo()["id"] == other["id"]
    assert [bool(each["withdrawn"]) for each in small.decisions()] == [True, False, True]
    with pytest.raises(UsageError, match="already"):
        small.undo(merge["id"])


def test_a_merge_does_not_keep_a_name_that_is_withdrawn(small):
    named = small.name("B", "Bob")
    small.merge("A", "B")
    assert len(names(small)) == 6
    small.undo(named["id"])
    assert (names(small), "a0 a1 a2 b0 b1 b2" in hands(small)) == ({}, True)


@pytest.mark.parametrize("at_once", [True, False])
def test_pages_taken_out_of_a_wrong_merge_can_be_a_group_of_their_own(small, at_once):
    small.merge("A", "B")
    for pages in [["b0", "b1", "b2"]] if at_once else ["b0", "b1", "b2"]:
        small.take_out(pages)
    assert "b0 b1 b2" in hands(small) if at_once else may_join(small, "b0", "b2")
    assert "a0 a1 a2" in hands(small) and not may_join(small, "b0", "a0")


def test_assigning_a_page_vouches_for_it_alone_and_taking_it_out_overrules_the_catalogue(small):
    small.store.update({id_: {"writer": "Smith"} for id_ in ("a0", "a1")})
    small.take_out("a0")
    assert names(small) == {"a1": ("Smith", "catalogue")}
    small.assign("A", ["a0", "z0"])
    assert [names(small)[id_][1] for id_ in ("a0", "a1", "a2", "z0")] == ["person", "catalogue", "inferred", "person"]
    (together,) = decisions.read_rules(small.store).together()
    with empty_partition(decisions.read_rules(small.store)) as partition:
        partition.add(small.store.scan())
        assert len(together) == 3 and not {id_ for id_, *_ in partition.changes()}.intersection(together)
    small.undo()
    small.store.update({"a0": {"writer": "Jones"}})
    assert names(small) == {"a0": ("Jones", "catalogue"), "a1": ("Smith", "catalogue")}


def test_review_knows_what_has_joined_since_people_last_looked(small):
    def checks():
        return decisions.checks(small.store, small.store.ids((equal("group", "A"),)))

    assert set(checks().values()) == {"unchecked"}
    assert small.assign("A", "a0")["description"].startswith("confirmed")
    small.store.update({"z0": {"group": "A"}})  # as a regrouping might
    assert (checks()["a0"], checks()["z0"]) == ("accepted", "new")
    assert small.writer("A")["checked"] == {"accepted": 1, "with its group": 1, "unchecked": 1, "new": 1}


def test_log_of_a_review_does_not_grow_with_the_square_of_the_group(small, monkeypatch):
    monkeypatch.setattr(decisions, "SAMPLE", 2)
    small.store.update({id_: {"group": "A"} for id_ in IDS} | {"b1": {"group": "A", "writer": "Smith"}})
    for id_ in IDS:
        small.assign("A", id_)
    assert max(len(entry.pages) for entry in read_log(small.store)[1:]) <= 3
    assert [sorted(hand) for hand in decisions.read_rules(small.store).together()] == [IDS]
    assert names(small) == dict.fromkeys(IDS, ("Smith", "person"))


def test_undo_does_not_send_a_page_to_those_that_it_is_kept_from(small):
    taken = small.take_out("a0")
    small.keep_apart("a0", "a1")
    small.undo(taken["id"])
    assert small.page("a0")["group"] != small.page("a1")["group"]


def test_two_lone_pages_become_a_group_and_two_hands_can_be_kept_apart(small):
    before = hands(small)
    small.name("z0", "Zoe")
    small.assign("z0", "z1")
    assert "z0 z1" in hands(small) and names(small)["z1"] == ("Zoe", "person")
    small.undo()
    small.keep_apart("a0", "z1")
    assert hands(small) == before and not may_join(small, "a0", "z1")
    small.undo()
    assert may_join(small, "a0", "z1")


def test_page_that_is_not_handwriting_leaves_searches_and_groups_and_comes_back(ingested, location):
    with Archive(ingested) as source:
        source.copy_to(location)
    with Archive(location) as archive:
        query, page, other = (each["id"] for each in archive.pages(where={"writer": "Generated writer 4"})["pages"])

        def found():
            return [hit["id"] for hit in archive.search(StoredQuery(query), top=3, verify=False)[0]["hits"]]

        before, group = found(), archive.assign(query, [page, other])["group"]
        decision = archive.not_handwriting(page)
        assert page in before and page not in found()
        assert archive.writer(group)["pages"] == 2
        (record,) = archive.ingest(archive.page(page)["source"], match=False)
        assert (record["status"], record["reason"]) == ("skipped", applying.NOT_HANDWRITING)
        assert archive.check()["sound"]
        archive.undo(decision["id"])
        assert (found(), archive.page(page)["group"], archive.failures()["total"]) == (before, group, 0)


def test_a_merge_says_which_name_it_drops(small):
    small.name("A", "Ann")
    small.name("B", "Bob")
    assert small.merge("A", "B")["description"] == "merged group B (“Bob”) into group A (“Ann”), whose name stands"


def test_a_label_is_local_to_its_shelfmark_but_one_decision_names_one_writer(small):
    small.store.update({id_: {"shelfmark": f"MS {id_[0]}"} for id_ in IDS} | {"a2": {"shelfmark": "MS b"}})
    for subject in ("A", "B", "z0"):
        small.name(subject, "Hand A")
    assert len({page.writer_key for page in small.store.scan()} - {None}) == 3
    assert not may_join(small, "a0", "b0")


def test_decision_follows_a_page_that_is_found_to_be_another(small):
    small.name("z1", "Zoe")
    small.store.remove(["z1"])
    small.store.update({"z0": {"aliases": ["z1"]}})
    applying.apply_decisions(small.store)
    assert names(small) == {"z0": ("Zoe", "person")}


def test_decision_cut_short_is_finished_by_the_next_to_open_the_archive(small, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(small.store, "update", lambda changes: 1 / 0)
        small.take_out(["a0"])
    with Archive(small.location) as again:
        assert "a1 a2" in hands(again)


def test_decisions_in_format_1_are_read_whole(small):
    before, a, b = hands(small), IDS[:3], IDS[3:6]
    released = [
        ("name", None, a, [], None, None),
        ("merge", "Ann", a + b, b, "B", None),
        ("take out", "Ann", a + b[:2], b[2:], "A", "Ann"),
    ]
    keys = ("kind", "earlier_name", "pages", "moved", "moved_from", "moved_name")
    for number, values in enumerate(released, 1):
        fields = {"format": 1, "description": "", "group": "A", "name": "Ann"} | dict(zip(keys, values, strict=True))
        small.store.put_state(f"decision-{number:08d}", zlib.compress(json.dumps(fields).encode()))
    small.store.update({id_: {"group": "A", "group_name": "Ann"} for id_ in a + b} | {"b2": {"group": None}})
    applying.apply_decisions(small.store)
    assert names(small) == dict.fromkeys(a + b[:2], ("Ann", "person")) and not may_join(small, "b2", "a0")
    assert [small.undo()["kind"] for _ in released] == ["take out", "merge", "name"]
    assert (hands(small), names(small), small.undo()) == (before, {}, None)


def test_wrong_decisions_are_refused_and_change_nothing(small):
    for refused, error in [
        (lambda: small.name("nothing", "Ann"), NotFound),
        (lambda: small.name("a0", "Ann"), UsageError),
        (lambda: small.name("A", "n" * 1000), UsageError),
        (lambda: small.name("A", "Ann", note="n" * 9000), UsageError),
        (lambda: small.merge("A", "A"), UsageError),
        (lambda: small.assign("A", []), UsageError),
        (lambda: small.take_out("z0"), UsageError),
        (lambda: small.take_out(["a0", "b0"]), UsageError),
        (lambda: small.take_out(IDS[:3]), UsageError),
        (lambda: small.keep_apart("a0", "a1"), UsageError),
        (lambda: small.assign("z0", "z0"), UsageError),
        (lambda: small.undo(1), NotFound),
    ]:
        with pytest.raises(error):
            refused()
    with applying.changing_groups(small.store), pytest.raises(ArchiveError, match="being grouped"):
        applying.changing_groups(small.store, 0).__enter__()
    assert small.decisions() == []


def test_decisions_from_the_command_line(samehand, small):
    def group(*arguments):
        return samehand("group", "--archive", small.location, *arguments)

    assert "--undo 1`" in group("--name", "A", "Ann", "--note", "signed").err
    assert group("--assign", "A", "z0", "/scans/010.jpg#page=1", "--json").records[0]["pages"] == ["z0", "z1"]
    assert "named group A" in group("--undo", "1").err
    assert "signed" in group("--history").out
    assert [record["withdrawn"] is None for record in group("--history", "--json").records] == [True, False]
    assert (group("--undo").status, "no decision" in group("--undo").err) == (0, True)


def decide_at_random(archive, draw, *, withdrawing):
    groups = sorted(archive.store.counts("group")) or ["none"]
    standing = [each["id"] for each in archive.decisions() if withdrawing and not each["withdrawn"]]
    member = draw.choice(groups)
    members = [page["id"] for page in archive.pages(where={"group": member})["pages"]]
    choices = [
        lambda: archive.name(draw.choice([*groups, *IDS[::4]]), draw.choice([None, f"Name {draw.random()}"])),
        lambda: archive.merge(member, draw.choice(groups)),
        lambda: archive.assign(member, draw.sample(IDS, draw.randint(1, 2))),
        lambda: archive.assign(member, draw.choice(members or IDS)),
        lambda: archive.take_out(draw.sample(members, min(len(members), draw.randint(1, 2)))),
        lambda: archive.keep_apart(*draw.sample(IDS, 2)),
        *[lambda: archive.not_handwriting(draw.choice(IDS))] * withdrawing,
        *[lambda: archive.undo(draw.choice(standing))] * 2 * bool(standing),
    ]
    with suppress(UsageError):
        draw.choice(choices)()


@pytest.mark.parametrize("seed", range(12))
def test_pages_agree_with_the_log_after_any_decisions_and_undoing_all_restores_them(small, seed, monkeypatch):
    monkeypatch.setattr(decisions, "SAMPLE", 1)
    draw, first = random.Random(seed), hands(small)
    for _ in range(12):
        decide_at_random(small, draw, withdrawing=seed % 2)
        stored = list(small.store.scan())
        applying.apply_decisions(small.store)
        assert list(small.store.scan()) == stored
        rules, groups = decisions.read_rules(small.store), {page.id: page.group or page.id for page in stored}
        assert {page.id for page in stored if page.status == "skipped" and not page.group} == rules.set_aside
        assert all(len({groups[id_] for id_ in set(hand) - rules.set_aside}) <= 1 for hand in rules.together())
        assert all(groups[a] != groups[b] for out, left in rules.apart for a in out for b in left)
        assert all(page.decided_writer in (None, page.group_name) for page in stored if page.status == "indexed")
    gone, named = draw.sample(IDS, 4), {id_: name for id_, name in names(small).items() if name[1] == "person"}
    if seed % 2:
        small.store.remove(gone)
        put(small, gone)
        applying.apply_decisions(small.store)
        assert named.items() <= names(small).items()
    while small.undo():
        continue
    assert names(small) == {} and (seed % 2 or hands(small) == first)
