from concurrent.futures import ThreadPoolExecutor

import pytest

from samehand import Archive
from samehand.generated import write_pages
from samehand.verification import calibration
from samehand.verification.calibration import COHORT, SUMMARY, calibrate, load_cohort


def test_distinct_hands_are_found_without_names(scans, tmp_path):
    with Archive(tmp_path / "archive") as archive:
        archive.ingest(scans, adapt=False)
        cohort = load_cohort(archive.store)
    assert (len(cohort), cohort.hands_among(36)) == (12, 12)


def test_corrected_writers_choose_the_cohort_again_though_the_names_are_the_same(archive, scans, tmp_path):
    before, rows = load_cohort(archive.store), (scans / "labels.csv").read_text().splitlines()
    files, writers = zip(*(row.split(",") for row in rows[1:]), strict=True)
    shifted = [f"{file},{writer}" for file, writer in zip(files, writers[1:] + writers[:1], strict=True)]
    (catalogue := tmp_path / "shifted.csv").write_text("\n".join([rows[0], *shifted]))
    archive.ingest(metadata=catalogue)
    assert load_cohort(archive.store).id != before.id
    archive.ingest(metadata=scans / "labels.csv")
    assert load_cohort(archive.store).id == before.id


def test_a_few_more_pages_do_not_change_an_answer(archive, scans, tmp_path):
    pair = scans / "generated-001-01.jpg", scans / "generated-001-02.jpg"
    before = archive.verify(*pair)
    archive.ingest(write_pages(tmp_path / "more", writers=1, pages_each=5)[3:])
    assert archive.verify(*pair) == before


def test_second_calibration_waits_and_a_reader_between_its_writes_keeps_nothing_wrong(archive, monkeypatch):
    store, model, put = archive.store, archive.model, archive.store.put_state
    before, earlier = load_cohort(store), {name: store.state(name) for name in store.state_names()}
    assert load_cohort(store) is before
    store.remove([page.id for page in store.find(limit=6)])
    written, others = [], []

    def put_state(name, value):
        written.append(name)
        if name == SUMMARY and not others:
            calibration._stored_cohort.cache_clear()
            load_cohort(store)
            others.append(threads.submit(calibrate, store, model))
            with pytest.raises(TimeoutError):
                others[0].result(0.5)
        put(name, value)

    monkeypatch.setattr(store, "put_state", put_state)
    with ThreadPoolExecutor(1) as threads:
        calibrate(store, model)
    assert others[0].result() is None and written.count(COHORT) == 1 and load_cohort(store).id != before.id
    for name, value in earlier.items():
        put(name, value)
    assert load_cohort(store).id == before.id
