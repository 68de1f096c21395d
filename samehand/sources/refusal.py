"""How a reader says that it cannot read something, and how that gets the name of the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from samehand.errors import InputError

TRUNCATED = "the file is truncated. Copy or download it again."


class Refusal(InputError):
    """The cause alone. Readers work on streams and do not know what the user called them."""


class OverBudget(Refusal):
    """Of the outermost ZIP file, whichever of its members was being read."""


@dataclass(frozen=True)
class Unreadable:
    """A file or address that gave no pages, or one page of it that has no image."""

    source: str
    reason: str
    page: int | None = None


def cause_of(error: Exception, source: str = "") -> str:
    """Why reading failed, in the user's terms and without the name of the source."""
    match error:
        case InputError():
            return str(error).removeprefix(f"{source}: ")
        case FileNotFoundError():
            return "no such file or folder."
        case PermissionError():
            return "permission denied. Give this user the right to read it."
        case MemoryError():
            return "there is not enough memory to read it."
        case OSError(strerror=str(text)):
            return f"it cannot be read ({text})."
        case _ if "truncated" in str(error).lower():
            return TRUNCATED
    return f"the file is damaged or truncated ({' '.join(str(error).split()) or type(error).__name__})."


@contextmanager
def reading(source: str) -> Iterator[None]:
    """Turn any failure into an `InputError` that names the source: on damaged input, decoders raise every type."""
    try:
        yield
    except Exception as error:
        raise InputError(f"{source}: {cause_of(error, source)}") from error
