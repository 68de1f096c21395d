"""What is kept of removed pages, so that one that returns has its id again, and with that its decisions."""

import json
import time
import uuid
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from samehand.page import CATALOGUE_FIELDS, Page
from samehand.places import places_of
from samehand.store.interface import Store

# Begins the name of the state that each removal leaves.
REMOVED = "removed-"


class Tombstone(NamedTuple):
    ids: list[str]  # its own, then its aliases
    digests: list[str]  # of its scans
    entry: dict[str, Any]  # its catalogue fields


def digests_of(page: Page) -> list[str]:
    return [
        *filter(None, dict.fromkeys([*(place.fingerprint for place in places_of(page)), page.traced, page.picture]))
    ]


def remove_remembering(store: Store, pages: Sequence[Page], *, keep_entries: bool) -> None:
    """The catalogue entry is kept only for pages that nobody asked to have removed."""
    fields = CATALOGUE_FIELDS if keep_entries else ()
    tombstones = [
        Tombstone([page.id, *page.aliases], digests_of(page), {name: getattr(page, name) for name in fields})
        for page in pages
        if page.fingerprint
    ]
    if tombstones:
        name = f"{REMOVED}{time.time_ns():020d}-{uuid.uuid4().hex[:8]}"
        store.put_state(name, zlib.compress(json.dumps(tombstones).encode()))
    store.remove([page.id for page in pages])


def read_tombstones(store: Store) -> dict[str, Tombstone]:
    """By each id and digest, the latest."""
    found: dict[str, Tombstone] = {}
    for name in sorted(name for name in store.state_names() if name.startswith(REMOVED)):
        rows: Iterable[list[Any]] = json.loads(zlib.decompress(store.state(name) or b""))
        for tombstone in map(Tombstone._make, rows):
            found |= dict.fromkeys([*tombstone.ids, *tombstone.digests], tombstone)
    return found
