from samehand.verifying import verify_pairs


def test_pair_typed_with_composed_accents_finds_a_file_from_a_mac(tmp_path):
    (tmp_path / "e\u0301.jpg").touch()
    (tmp_path / "pairs.csv").write_text("a,b\n\u00e9.jpg,\u00e9.jpg", encoding="utf-8")
    [failed] = verify_pairs(tmp_path / "pairs.csv")
    assert "empty" in failed["error"]
