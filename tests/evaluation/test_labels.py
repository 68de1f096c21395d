from PIL import Image

from samehand.evaluation.labels import labelled_pages


def test_labels_name_one_writer_as_a_catalogue_does(tmp_path):
    rows = ["Smith,MS 1", "SMITH,MS 2", "Hand A,MS 1", "Hand a,MS 1", "Hand A,MS 2", "राम,", "रीमा,"]
    (tmp_path / "scans").mkdir()
    for number in range(len(rows)):
        Image.new("L", (400, 400), number).save(tmp_path / "scans" / f"{number}.png")
    lines = ["file,writer,shelfmark", *(f"{number},{row}" for number, row in enumerate(rows))]
    (tmp_path / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
    writers = [each.writer for each in labelled_pages(tmp_path / "scans", tmp_path / "labels.csv")]
    assert writers == ["Smith", "Smith", "Hand A (MS 1)", "Hand a (MS 1)", "Hand A (MS 2)", "राम", "रीमा"]
