import os

from samehand.saving import whole_file


def test_link_still_points_to_the_file_that_was_replaced(tmp_path):
    (real := tmp_path / "real.csv").write_text("earlier")
    (link := tmp_path / "link.csv").symlink_to(real)
    with whole_file(link) as file:
        file.write("new")
        file.flush()
        assert real.read_text() == "earlier"
    assert (link.is_symlink(), real.read_text()) == (True, "new")


def test_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with whole_file(pipe) as file:
        file.write("rows")
    assert (os.read(reader, 100), pipe.is_fifo()) == (b"rows", True)
    os.close(reader)


def test_private_file_stays_private_when_written_again(tmp_path):
    (path := tmp_path / "hits.csv").touch(mode=0o600)
    with whole_file(path) as file:
        file.write("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
