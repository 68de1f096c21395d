"""From a location to the store that it names. Only that one is imported: the other would slow the start."""

import logging
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress

from samehand.addresses import is_url, without_credentials
from samehand.errors import ArchiveError, UsageError
from samehand.store.interface import EARLIER_FORMAT, FORMAT_VERSION, Damaged, Store, Unavailable
from samehand.store.uploads import follow_uploads

log = logging.getLogger(__name__)

# A named state, which names the source for as long as a copy is incomplete.
UNFINISHED_COPY = "unfinished-copy"
# Another scheme or a misspelt one, which it takes off; or a host and port with none. One letter is a Windows drive.
MISTYPED_ADDRESS = re.compile(
    r"\s*[a-zA-Z]{2,}(:/+|//(?=[^/]+:\d))|(?=([^/\\]+@)?([\w.-]{2,}|\[[\w:]+\]):\d{2,5}(/|$))"
)


def archive_location(given: str) -> str:
    """An address as it is, and a folder as an absolute path."""
    if not given:
        raise UsageError("The archive's location is empty. Give a folder or http(s)://host:port/name.")
    if is_url(given):
        return given
    folder = os.path.abspath(os.path.expanduser(given))
    if (address := MISTYPED_ADDRESS.match(given)) and not os.path.exists(folder):
        typed, meant = without_credentials(given), without_credentials(given[address.end() :])
        raise UsageError(f"{typed}: an archive on OpenSearch is given as http://{meant}, or with https://.")
    return folder


def open_store(location: str, *, create: bool = False) -> Store:
    """A folder, or `http(s)://host:port/name`. Without `create`, a missing archive is an ArchiveError."""
    with ExitStack() as on_error:
        store = on_error.enter_context(closing(open_as_it_is(location, create=create)))
        require_whole(store)
        upgrade(store)
        with suppress(Damaged):  # or it could not be opened to be repaired
            follow_uploads(store)
        on_error.pop_all()
    return store


def open_as_it_is(location: str, *, create: bool = False, state: Mapping[str, bytes] | None = None) -> Store:
    """It may be in the earlier format, or half copied. A new archive has `state` from its first moment."""
    store: Store
    if is_url(location):
        from samehand.store.opensearch import OpenSearchStore

        store = OpenSearchStore(location, create=create, state=state)
    else:
        from samehand.store.embedded import EmbeddedStore

        store = EmbeddedStore(location, create=create, state=state)
    if store.format not in (EARLIER_FORMAT, FORMAT_VERSION):
        store.close()
        raise ArchiveError(
            f"{store.location}: the archive has format {store.format}, and this samehand reads formats "
            f"{EARLIER_FORMAT} and {FORMAT_VERSION}. Use the version that wrote it."
        )
    return store


def require_whole(store: Store) -> None:
    if source := store.state(UNFINISHED_COPY):
        raise ArchiveError(
            f"{store.location}: this copy of {source.decode(errors='replace')} is not whole. "
            "If it was cut short, run the same `samehand copy` again."
        )


def upgrade(store: Store) -> None:
    if store.format == FORMAT_VERSION:
        return
    log.info("Upgrading %s to format %d. This is done once, and is safe to stop.", store.location, FORMAT_VERSION)
    try:
        store.upgrade()
    except Unavailable:
        raise
    except ArchiveError as error:
        raise ArchiveError(
            f"{store.location}: an earlier samehand wrote this archive, and upgrading it needs the right to write "
            "and room on the disk. Open it once with those, or use `samehand copy`, which upgrades only the copy. "
            f"({str(error).removeprefix(f'{store.location}: ')})"
        ) from error
