from samehand.recent import Recent


def test_least_recently_used_go_first_once_the_sizes_pass_the_limit():
    recent = Recent(6, len)
    recent.add("a", b"12")
    recent.add("b", b"34")
    recent.add("a", b"12")
    recent.add("c", b"56")
    assert recent.get("a") == b"12"
    recent.add("d", b"789")
    assert [recent.get(key) for key in "abcd"] == [b"12", None, None, b"789"]


def test_value_larger_than_the_limit_is_not_kept():
    recent = Recent(2, len)
    recent.add("a", b"123")
    recent.add("b", b"12")
    assert (recent.get("a"), recent.get("b")) == (None, b"12")
