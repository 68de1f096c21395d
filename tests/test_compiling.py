import sys

import pytest

from samehand import compiling
from samehand.handwriting.compiled import is_compiled
from samehand.processes import start_module

KERNEL = """
from samehand.handwriting.compiled import kernel

@kernel
def one():
    return 1
"""


def test_kernel_is_compiled_from_its_first_call_on(tmp_path, monkeypatch):
    (tmp_path / "loops.py").write_text(KERNEL)
    monkeypatch.syspath_prepend(tmp_path)
    one = __import__("loops").one
    assert not is_compiled(one)
    one()
    assert is_compiled(one)


@pytest.fixture
def started(monkeypatch):
    """The processes of a first run on two cores."""
    processes = []
    monkeypatch.setattr(compiling, "cores", lambda: 2)
    monkeypatch.setattr(compiling, "is_compiled", lambda _: False)
    monkeypatch.setattr(compiling, "start_module", lambda *how: processes.append(start_module(*how)) or processes[-1])
    return processes


def test_each_stage_runs_to_its_end_and_later_runs_start_none(started, monkeypatch):
    compiling.compile_ahead()
    monkeypatch.setattr(compiling, "is_compiled", is_compiled)
    compiling.compile_ahead()
    assert [process.returncode for process in started] == [0] * len(compiling.STAGES)


def test_stages_end_with_an_interrupted_run(started):
    with pytest.raises(SystemExit):
        compiling.compile_ahead(meanwhile=sys.exit)
    assert started and all(process.returncode for process in started)
