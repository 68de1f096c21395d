"""Each page's group, and where the hand changes in each volume."""

from collections.abc import Iterator

from samehand.records import GroupRecord, page_record
from samehand.sources.files import natural_order
from samehand.store.filters import INDEXED, Filter, present, storable
from samehand.store.interface import Store
from samehand.store.scratch import scratch_database

SCHEMA = "CREATE TABLE leaves (volume, name, source, page, id, hand); CREATE TABLE changes (id PRIMARY KEY)"


def group_records(store: Store, where: Filter = ()) -> Iterator[GroupRecord]:
    """A page in no group changes no hand."""
    with scratch_database(SCHEMA) as database:
        leaves = (
            (*map(storable, (page.volume, *natural_order(page.source))), page.page, page.id, page.group)
            for page in store.scan((INDEXED, present("group"), *where))
        )
        database.executemany("INSERT INTO leaves VALUES (?, ?, ?, ?, ?, ?)", leaves)
        database.execute(
            "INSERT OR IGNORE INTO changes SELECT id FROM (SELECT id, hand, lag(hand)"
            " OVER (PARTITION BY volume ORDER BY name, source, page, id) AS earlier FROM leaves) WHERE hand != earlier"
        )
        for page in store.scan((INDEXED, *where)):
            changes = database.execute("SELECT 1 FROM changes WHERE id = ?", (page.id,)).fetchone()
            yield GroupRecord(**page_record(page), hand_changes=bool(changes))
