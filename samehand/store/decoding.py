"""From stored bytes to a page's parts."""

from typing import Protocol, Self, TypeVar

from samehand.errors import ArchiveError
from samehand.store.interface import Damaged


class Decodable(Protocol):
    @classmethod
    def from_bytes(cls, data: bytes) -> Self: ...


Part = TypeVar("Part", bound=Decodable)


def decoded(location: object, kind: type[Part], data: object) -> Part:
    """Damage can turn a stored value into one of any type."""
    try:
        return kind.from_bytes(data if isinstance(data, bytes) else b"")
    except ArchiveError as error:
        raise Damaged(location, f"the stored copy of a page's {kind.__name__.lower()}") from error
