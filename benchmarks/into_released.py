"""A script for the released Python: it stores the pages that `as_released.py` sends, as that release describes them."""

import io
import json
import sys
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
from samehand.search.pages import Page
from samehand.search.store import StoredPage

from samehand import Archive
from samehand.handwriting.outlines import Outlines
from samehand.ingest.run import recalibrate


def stored(model, line: bytes) -> StoredPage:
    record, size, skew, width, height, length = json.loads(line)
    arrays = np.load(io.BytesIO(sys.stdin.buffer.read(length)))
    outlines = Outlines(
        *(arrays[name] for name in ("points", "starts", "holes")), size, skew, np.eye(2, 3), width, height
    )
    # Both releases have the same starter model, so pooling again would give the same.
    description = model.describe(outlines, earlier=SimpleNamespace(regions=arrays["regions"], pooled=arrays["pooled"]))
    return StoredPage(Page(**{each.name: record[each.name] for each in fields(Page)}), outlines, description, None)


def main(folder: str, adapted_at: int) -> None:
    with Archive(folder) as archive:
        store, model, batch, done = archive.open(create=True), archive.model, [], 0
        for done, line in enumerate(sys.stdin.buffer, 1):
            batch.append(stored(model, line))
            if done % 100 == 0:
                store.put(model.id, batch)
                batch = []
            if done == adapted_at:
                archive.adapt()
                model = archive.model
        store.put(model.id, batch)
        recalibrate(store)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
