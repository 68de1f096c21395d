import pytest

from samehand.writer_names import writer_key


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("SMITH", "Smith"),
        ("LI  WU", "Li\xa0Wu"),
        ("john a. smith", "John A. Smith"),
        ("Mu\u0308ller", "MÜLLER"),
        ("O’Neill", "O'Neill"),
        ("HAND A", "hand A"),
        ("Main Hand", "main hand"),
    ],
)
def test_one_writer(a, b):
    assert writer_key(a, None) == writer_key(b, None)
    assert writer_key(a, "MS 1") == writer_key(b, "ms  1")


@pytest.mark.parametrize(
    ("a", "b"), [("Hand A", "Hand a"), ("B", "b"), ("राम", "रीमा"), ("ごとう", "ことう"), ("Müller", "Muller")]
)
def test_two_writers(a, b):
    assert writer_key(a, None) != writer_key(b, None)
    assert writer_key(a, "MS 1") != writer_key(b, "MS 1")


def test_label_is_local_to_its_shelfmark_and_a_name_is_not():
    labels = ["Hand A", "Scribe 2", "hand IV", "Main B1", "Schreiber 3", "2nd hand", "main hand", "Hand B (gloss)", "A"]
    names = ["Smith", "王", "Scribe Adam", "Learned Hand", "Tremulous Hand", "017", "w12"]
    assert [name for name in labels + names if writer_key(name, "MS 1") != writer_key(name, "MS 2")] == labels
