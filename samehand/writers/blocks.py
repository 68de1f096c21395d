"""Dealing an archive's hands into blocks, so that each job holds a few hundred pages that are near each other.

No hand is in two blocks of one pass, so their jobs cannot contradict each other, whoever runs them and in any order.
"""

import heapq
from collections.abc import Iterator
from typing import Any

from samehand.verification.samples import MAX_POOLED
from samehand.writers.linking import NEIGHBOURS
from samehand.writers.partition import Partition

# Pages that a job reads. More cuts fewer hands in two, but keeps a search waiting longer for its worker.
BLOCK_PAGES = 256
# Of a hand's pages, those that its job knows of, so as not to take them for neighbours. A larger hand may find
# only itself, but others still find it.
MAX_LISTED = 10_000


def begin_pass(partition: Partition) -> int:
    """Turn the leads and the fresh pages into the work of one pass. Returns the number of hands in it."""
    execute = partition.database.execute
    execute(
        "INSERT INTO edges SELECT p.hand, q.hand, max(likeness)"
        " FROM (SELECT * FROM leads UNION ALL SELECT b, a, likeness FROM leads)"
        " JOIN pages p ON p.id = a JOIN pages q ON q.id = b WHERE p.hand != q.hand GROUP BY 1, 2"
    )
    hands = execute("INSERT INTO waiting SELECT DISTINCT hand, 1 FROM fresh JOIN pages ON id = page").rowcount
    hands += execute("INSERT OR IGNORE INTO waiting SELECT DISTINCT a, 0 FROM edges").rowcount
    execute("DELETE FROM leads")
    execute("DELETE FROM fresh")
    return hands


def blocks(partition: Partition) -> Iterator[dict[str, Any]]:
    """The arguments of each `link_hands`. A lead between two blocks waits for the next pass."""
    execute = partition.database.execute
    while block := _next_block(partition):
        hands, pairs = [], []
        for key, fresh in block.items():
            pages, ties = partition.pages_of(key, MAX_LISTED), partition.hand_of(key).ties
            edges = sorted(
                execute("DELETE FROM edges WHERE a = ? RETURNING *", (key,)), key=lambda edge: (-edge[2], edge)
            )
            pairs += [(key, other) for _, other, _ in edges if other in block and key < other]
            # A fresh hand's job finds its neighbours anew, unless it stays one page.
            near = edges[:NEIGHBOURS] if fresh and len(pages) == 1 else []
            hands.append({"key": key, "pages": pages, "ties": ties.to_json(), "fresh": fresh, "near": near})
            if not fresh:
                partition.database.executemany(
                    "INSERT INTO leads VALUES (?, ?, ?)", [edge for edge in edges if edge[1] not in block]
                )
        yield {"hands": hands, "pairs": sorted(pairs)}


def _next_block(partition: Partition) -> dict[str, bool]:
    """Whether each hand is fresh, by key. It follows the strongest lead out of the block, as in Prim's algorithm."""
    execute = partition.database.execute
    block, pages, nearest = dict[str, bool](), 0, list[tuple[float, str]]()
    while pages < BLOCK_PAGES:
        key = heapq.heappop(nearest)[1] if nearest else execute("SELECT min(hand) FROM waiting").fetchone()[0]
        if key is None:
            break
        for (fresh,) in execute("DELETE FROM waiting WHERE hand = ? RETURNING fresh", (key,)).fetchall():
            block[key] = bool(fresh)
            pages += min(partition.hand_of(key).size, MAX_POOLED)
            for other, likeness in execute("SELECT b, likeness FROM edges WHERE a = ?", (key,)):
                heapq.heappush(nearest, (-likeness, other))
    return block
