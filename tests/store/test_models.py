import io
import zipfile
from contextlib import closing
from dataclasses import replace

import numpy as np

from samehand import Archive
from samehand.handwriting.model import Model
from samehand.store.opening import open_store


def test_id_of_a_model_depends_on_its_arrays_and_not_on_the_file_around_them():
    arrays = dict(np.load(io.BytesIO(Model.starter().to_bytes())))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as other:
        other.comment = b"as another Python might write it"
        for name in reversed(arrays):
            with other.open(f"{name}.npy", "w") as member:
                np.save(member, arrays[name])
    assert Model.from_bytes(file.getvalue()).id == Model.starter().id
    arrays["projection.mean"][0] += 1
    np.savez(file := io.BytesIO(), **arrays)
    assert Model.from_bytes(file.getvalue()).id != Model.starter().id


def test_stored_model_keeps_the_id_that_an_earlier_release_gave_it(tmp_path, scans):
    earlier = replace(Model.starter(), id="0123456789ab")
    with closing(open_store(str(tmp_path), create=True)) as store:
        store.begin_refit(earlier)
        store.finish_refit(earlier.id, print)
    with Archive(tmp_path) as archive:
        (record,) = archive.ingest(scans / "generated-001-01.jpg", adapt=False, workers=1)
        (found,) = archive.search(scans / "generated-001-02.jpg", all=True)
        assert (archive.model.id, [hit["id"] for hit in found["hits"]]) == (earlier.id, [record["id"]])
