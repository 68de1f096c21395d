"""Whatever is done to the scans and the archive, in any order, each sheet is there once and keeps its decisions.

A sheet is told by its width, which samehand has no reason to go by. SAMEHAND_TEST_SEEDS=50 runs more sequences.
"""

import hashlib
import os
import random
from contextlib import ExitStack
from dataclasses import replace
from itertools import count

import pytest

from samehand.addresses import is_url
from samehand.ingest import adapt, page_job
from samehand.store.filters import INDEXED
from samehand.writers.log import read_log
from samehand.writers.rules import replay
from tests.sheets import in_process, save, sheet

SHEETS = range(1, 9)
WIDEST = 1500
DECK = {"ingest": 7, "move": 3, "rebind": 4, "truncate": 2, "catalogue": 2, "decide": 5, "undo": 1, "remove": 2}
DECK |= {"regroup": 1, "refit": 1, "copy": 1}
SEEDS = {"embedded": [0, 1, 2, 5, 8], "opensearch": [8]}
MORE_SEEDS = int(os.environ.get("SAMEHAND_TEST_SEEDS", 0))
TRACED = {}


def sheet_of(page):
    return str((WIDEST - page.width) // 4)


class World:
    """The scans, the archive, and what the archive should hold."""

    def __init__(self, folder, location, seed, stack):
        self.folder, self.first_location, self.stack = folder, location, stack
        self.random, self.ticks = random.Random(seed), count(1)
        self.archive = stack.enter_context(in_process(location))
        self.files, self.cut = {}, set()  # the sheets in each path, and the paths that are cut short
        self.held, self.ids, self.catalogued, self.log = set(), {}, set(), []
        for name, sheets in {"a/1.png": "1", "a/2.png": "2", "a/x.tif": "345", "b/y.tif": "67"}.items():
            self.write(folder / "scans" / name, list(sheets))
        self.ingest(folder / "scans")
        self.regroup()

    def write(self, path, sheets):
        save(path, *(sheet(int(each)).crop((0, 0, WIDEST - 4 * int(each), sheet(1).height)) for each in sheets))
        os.utime(path, (tick := next(self.ticks), tick))
        self.files[path] = sheets
        self.cut.discard(path)

    def any_file(self):
        return self.random.choice(sorted(self.files))

    def pages(self):
        return {sheet_of(page): page for page in self.archive.store.scan() if page.status != "failed"}

    def ingest(self, root=None, **options):
        root = root or self.random.choice([self.any_file(), self.any_file().parent, self.folder / "scans"])
        files = {path: sheets for path, sheets in self.files.items() if path.is_relative_to(root)}
        records = self.archive.ingest(root, adapt=False, **options)
        found, removed, by_id = set(), set(), {id_: each for each, id_ in self.ids.items()}
        for record in records:
            path = next((path for path in files if str(path) == record["source"]), None)
            if record["status"] == "removed":
                assert path not in self.cut
                removed.add(by_id[record["id"]])
            elif record["status"] == "failed":
                assert path in self.cut
            else:
                found.add(each := files[path][record["page"] - 1])
                assert self.archive.page(record["id"])["id"] == self.ids.setdefault(each, self.pages()[each].id)
        assert found >= {each for path in files.keys() - self.cut for each in files[path]}
        assert not found & removed
        self.held = (self.held | found) - removed
        return found

    def move(self):
        old = self.any_file()
        stem = self.random.choice("123" if old.suffix == ".png" else "xyz")
        new = self.folder / "scans" / self.random.choice("abc") / f"{stem}{old.suffix}"
        if new != old:  # perhaps over another file
            new.parent.mkdir(exist_ok=True)
            old.replace(new)
            self.files[new] = self.files.pop(old)
            self.cut = {new if path == old else path for path in self.cut - {new}}

    def rebind(self):
        path = self.any_file()
        if self.random.random() < 0.25:
            path = path.with_name(f"new-{next(self.ticks)}{path.suffix}")
        sheets = self.random.choices(
            list(map(str, SHEETS)), k=1 if path.suffix == ".png" else self.random.randint(1, 4)
        )
        self.write(path, sheets)

    def truncate(self):
        whole = (path := self.any_file()).read_bytes()
        path.write_bytes(whole[: int(len(whole) * self.random.uniform(0.1, 0.9))])
        self.cut.add(path)

    def catalogue(self):
        rows = [f"{path},{at},{each}" for path, sheets in self.files.items() for at, each in enumerate(sheets, 1)]
        (path := self.folder / "catalogue.csv").write_text("\n".join(["file,page,sheet", *rows]))
        self.catalogued |= self.ingest(self.folder / "scans", metadata=path)

    def decide(self):
        pages = self.pages()
        if len(pages) < 2:
            return
        page, other = (pages[each] for each in self.random.sample(sorted(pages), 2))
        kind = self.random.choice(["name", "name", "merge", "assign", "take out"])
        if kind == "merge" and page.group and other.group not in (None, page.group):
            self.archive.merge(other.group, page.group)
        elif kind == "assign" and other.group:
            self.archive.assign(other.group, page.id)
        elif kind == "take out" and sum(each.group == page.group for each in pages.values() if each.group) > 1:
            self.archive.take_out(page.id)
        else:
            self.archive.name(page.group or page.id, f"Writer {len(self.log)}")
        self.note_decision()
        assert sheet_of(page) in self.log[-1].subjects

    def undo(self):
        if standing := [record["id"] for record in self.archive.decisions() if not record["withdrawn"]]:
            self.archive.undo(self.random.choice(standing))
            self.note_decision()

    def note_decision(self):
        self.log.append(read_log(self.archive.store)[-1].under({id_: each for each, id_ in self.ids.items()}))

    def remove(self):
        """A page by its id goes whole. A path takes away a place, and perhaps with it the page."""
        by_id = {id_: each for each, id_ in self.ids.items()}
        chosen = self.random.choice([self.any_file(), self.random.choice(sorted(by_id))])
        gone = {
            by_id[record["id"]]
            for record in self.archive.remove(chosen)
            if record.get("id") in by_id and record["status"] == "removed"
        }
        assert chosen not in by_id or gone == {by_id[chosen]} & self.held
        self.held -= gone
        self.catalogued -= gone

    def regroup(self):
        self.archive.regroup()

    def refit(self):
        self.archive.adapt()

    def copy(self):
        copy = f"{self.first_location}copy" if is_url(self.first_location) else self.folder / "copy"
        self.archive.copy_to(copy)
        self.archive = self.stack.enter_context(in_process(copy))

    def check(self):
        pages, rules = self.pages(), replay(self.log)
        assert sorted(map(sheet_of, self.archive.store.scan((INDEXED,)))) == sorted(self.held)
        for each, page in pages.items():
            assert page.id == self.ids[each]
            assert (
                page.fields.get("sheet") == each if each in self.catalogued else page.fields.get("sheet", each) == each
            )
            assert page == replace(page, **rules.fields(each))
        for hand in rules.together():
            if len(present := [pages[each].group for each in hand if each in pages]) > 1:
                assert len(set(present)) == 1 and present[0]
        decided = {entry.id: {self.ids[each] for each in entry.subjects} for entry in self.log if not entry.withdraws}
        assert {record["id"]: set(record["pages"]) for record in self.archive.decisions()} == decided


@pytest.mark.parametrize(
    ("location", "seed"),
    [(store, seed) for store, seeds in SEEDS.items() for seed in range(MORE_SEEDS) or seeds],
    indirect=["location"],
)
def test_each_sheet_is_there_once_with_its_id_its_entry_and_its_decisions(location, seed, tmp_path, monkeypatch):
    trace = page_job.trace_scan

    def traced_once(scan):
        key = hashlib.sha256(scan.thumbnail()).digest()
        return TRACED[key] if key in TRACED else TRACED.setdefault(key, trace(scan))

    monkeypatch.setattr(page_job, "trace_scan", traced_once)
    monkeypatch.setattr(adapt, "MIN_PAGES", 5)
    with ExitStack() as stack:
        world = World(tmp_path, location, seed, stack)
        steps = [step for step, times in DECK.items() for _ in range(times)]
        world.random.shuffle(steps)
        for step in [*steps, "catalogue"]:
            print(step)
            getattr(world, step)()
            world.check()
        assert world.archive.check()["damage"] == []
