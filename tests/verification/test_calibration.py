from samehand import Archive
from samehand.generated import write_pages
from samehand.verification.calibration import load_cohort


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
