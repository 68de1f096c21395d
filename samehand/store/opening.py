"""From a location to the store that it names. Only that one is imported: the other would slow the start."""

from samehand.addresses import is_url
from samehand.store.interface import Store


def open_store(location: str, *, create: bool = False) -> Store:
    """A folder, or `http(s)://host:port/name`. Without `create`, a missing archive is an ArchiveError."""
    if is_url(location):
        from samehand.store.opensearch import OpenSearchStore

        return OpenSearchStore(location, create=create)
    from samehand.store.embedded import EmbeddedStore

    return EmbeddedStore(location, create=create)
