"""Search a manuscript archive by handwriting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from samehand.errors import ArchiveError, InputError, NotFound, SamehandError, UsageError

if TYPE_CHECKING:
    from samehand.archive import Archive
    from samehand.reports.citation import cite
    from samehand.reports.forms import nearest_forms
    from samehand.search.known_hands import HandQuery
    from samehand.search.queries import StoredQuery
    from samehand.verifying import verify, verify_known, verify_pairs

__all__ = [
    "Archive",
    "ArchiveError",
    "HandQuery",
    "InputError",
    "NotFound",
    "SamehandError",
    "StoredQuery",
    "UsageError",
    "cite",
    "nearest_forms",
    "verify",
    "verify_known",
    "verify_pairs",
]

# Imported on first use, so that `samehand --help` does not wait for NumPy.
_MODULES = {
    "Archive": "archive",
    "HandQuery": "search.known_hands",
    "StoredQuery": "search.queries",
    "cite": "reports.citation",
    "nearest_forms": "reports.forms",
    "verify": "verifying",
    "verify_known": "verifying",
    "verify_pairs": "verifying",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'samehand' has no attribute {name!r}")
    return getattr(import_module(f"samehand.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
