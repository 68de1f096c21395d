"""Small generated sheets in files of several kinds, and an archive that reads them without starting processes."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from samehand import Archive
from samehand.generated import generate_page
from samehand.ingest import page_job
from samehand.writers.jobs import run_step


class InProcess:
    """A runner that notes the pages it is given. With `backwards`, the last page is the first to be stored."""

    def __init__(self, archive, *, backwards=False):
        self.archive, self.backwards, self.read = archive, backwards, []

    def index(self, tasks):
        self.read += [Path(task["source"]).name for task in tasks]
        for batch in [[task] for task in reversed(tasks)] if self.backwards else [tasks]:
            yield from page_job.index_pages(self.archive.store, batch)

    def redo(self, model_id, ids):
        yield page_job.redo_pages(self.archive.store, model_id, ids)

    def group(self, step, batches):
        return (run_step(self.archive.store, step, **batch) for batch in batches)

    def close(self):
        pass


def in_process(location, **options):
    archive = Archive(location)
    archive.runner = InProcess(archive, **options)
    archive._runner = lambda _: archive.runner
    return archive


@cache
def sheet(number, *, scale=1.0, again=False):
    """Sheets 1 and 2 are by one writer, 3 and 4 by the next. Scanned `again`, it lies askew under another lamp."""
    grey = generate_page((number + 1) // 2, number, lines=4, scale=scale)
    if again:
        turn = cv2.getRotationMatrix2D((700, 200), 0.8, 0.93)
        grey = (cv2.warpAffine(grey, turn, grey.shape[::-1], borderValue=225) * 0.9 + 10).astype(np.uint8)
    return Image.fromarray(grey)


def save(path, *sheets, **options):
    """One sheet as an image, or several as a PDF or TIFF. Each is a number or an image."""
    first, *others = (sheet(each).copy() if isinstance(each, int) else each.copy() for each in sheets)
    path.parent.mkdir(parents=True, exist_ok=True)
    first.save(path, **({"save_all": True, "append_images": others} if others else {}), **options)
    return path


def damaged(data, chance):
    """Cut short, with a stretch zeroed, or with one bit flipped; never as it was."""
    while True:
        at = chance.randrange(chance.choice([len(data), min(len(data), 40)]))
        middle = chance.choice([None, bytes(len(data[at : at + 16])), bytes([data[at] ^ 1 << chance.randrange(8)])])
        if (other := data[:at] + (middle + data[at + len(middle) :] if middle else b"")) != data:
            return other
