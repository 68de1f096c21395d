"""Marks for the tests of what only some systems have. CI runs on Linux, where none is skipped."""

import sys

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, links, pipes or permissions")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this")
