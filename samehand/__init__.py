"""Search a manuscript archive by handwriting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from samehand.errors import ArchiveError, InputError, SamehandError, UsageError

if TYPE_CHECKING:
    from samehand.archive import Archive
    from samehand.search.comparing import verify
    from samehand.search.queries import StoredQuery

__all__ = ["Archive", "ArchiveError", "InputError", "SamehandError", "StoredQuery", "UsageError", "verify"]

# Imported on first use, so that `samehand --help` does not wait for NumPy.
_MODULES = {"Archive": "archive", "StoredQuery": "search.queries", "verify": "search.comparing"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'samehand' has no attribute {name!r}")
    return getattr(import_module(f"samehand.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
