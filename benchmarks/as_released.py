"""The large archive as the first release would hold it: the same outlines, under a model that it has fitted."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from more_itertools import chunked

from benchmarks.large import ADAPTED_AT, large_archive
from benchmarks.released import released_python
from samehand import Archive
from samehand.store.filters import INDEXED


def as_released(pages: int) -> Path:
    """Its folder, which is kept. Only the released code may open it: this code would upgrade it."""
    source = large_archive(pages)
    folder = source.with_name(f"released-{pages}")
    if not (done := folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        convert(source, folder)
        done.touch()
    return folder


def convert(source: Path, folder: Path) -> None:
    command = [*released_python(), Path(__file__).with_name("into_released.py"), folder, str(ADAPTED_AT)]
    with Archive(source) as archive, subprocess.Popen(command, stdin=subprocess.PIPE) as script:
        store = archive.store
        for ids in chunked(sorted(store.ids((INDEXED,))), 100):  # by a hash, so the first are a fair sample
            pages, descriptions = store.pages(ids), store.descriptions(archive.model_id, ids)
            for id_, outlines in store.outlines(ids).items():
                arrays = {name: getattr(outlines, name) for name in ("points", "starts", "holes")}
                arrays |= {"regions": descriptions[id_].regions, "pooled": descriptions[id_].pooled}
                np.savez(file := io.BytesIO(), **arrays)
                head = [vars(pages[id_]), outlines.size, outlines.skew, outlines.width, outlines.height, file.tell()]
                script.stdin.write(json.dumps(head).encode() + b"\n" + file.getvalue())
    if script.returncode:
        raise RuntimeError(f"The released code could not store {folder}.")
