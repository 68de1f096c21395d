"""Write `archives.tar.xz`: one small archive on each store, as samehand 0.1.0 wrote them, what it showed of them, and
two of the scans.

Run it with that release's Python, from outside this checkout: `python make.py http://127.0.0.1:9200`.
Both have one model, which is kept once: the starter, with most of its numbers left out so that it packs small.
"""

import json
import shutil
import sqlite3
import sys
import tarfile
import tempfile
import urllib.request
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from samehand import Archive
from samehand.generated import generate_page
from samehand.handwriting.model import Model
from samehand.search import decisions

NAME = "as-released"


def small_model():
    starter = Model.starter()
    vocabularies = {
        level: type(each).from_arrays({"centres": each.arrays()["centres"][:256]})
        for level, each in starter.vocabularies.items()
    }
    rounded = starter.projection.rounded * (np.arange(len(starter.projection.mean)) % 61 == 0)
    projection = replace(starter.projection, rounded=rounded, damping=0 * starter.projection.damping)
    return Model.of(vocabularies, starter.encoder, projection)


def fill(archive, scans, model):
    archive.open(create=True).begin_refit(model)
    archive.store.finish_refit(model.id, lambda _: None)
    archive.ingest(scans, metadata=scans / "catalogue.csv")
    groups = {Path(page["source"]).name: page for page in archive.group()}
    decisions.name_group(archive.store, groups["3.jpg"]["group"], "Bernard")
    decisions.merge_groups(archive.store, groups["1.jpg"]["group"], groups["book.tif"]["group"])
    decisions.take_out(archive.store, groups["book.tif"]["id"])
    (search,) = archive.search(scans / "1.jpg", all=True, verify=False, method="paper")
    pages = [vars(page) for page in archive.store.scan()]
    return {"pages": pages, "model": model.id, "hits": [[hit["id"], hit["score"]] for hit in search["hits"]]}


def dump_indices(server):
    def call(path, method="GET"):
        with urllib.request.urlopen(urllib.request.Request(f"{server}/{path}", method=method)) as reply:
            return json.load(reply)

    call(f"{NAME}.*/_refresh", "POST")
    indices = call(f"{NAME}.*")
    for name, index in indices.items():
        hits = call(f"{name}/_search?size=1000")["hits"]["hits"]
        kept = (hit for hit in hits if not hit["_id"].startswith("part/") and not hit["_id"].endswith("/model"))
        index["documents"] = {hit["_id"]: hit["_source"] for hit in kept}
        settings = index["settings"]["index"]
        index["settings"] = {key: settings[key] for key in ("similarity", "auto_expand_replicas") if key in settings}
        call(name, "DELETE")
    return indices


def main(server):
    work = Path(tempfile.gettempdir(), NAME)
    (scans := work / "scans").mkdir(parents=True)
    (out := work / "out").mkdir()
    sheets = [Image.fromarray(generate_page((number + 1) // 2, number, lines=5)) for number in range(1, 7)]
    for number, sheet in enumerate(sheets[:4], 1):
        sheet.save(scans / f"{number}.jpg", quality=50)
    sheets[4].save(scans / "book.tif", save_all=True, append_images=sheets[5:])
    shutil.copy(scans / "4.jpg", scans / "copy-of-4.jpg")
    Image.fromarray(generate_page(1, 1, lines=0)).save(scans / "blank.jpg")
    (scans / "broken.jpg").write_bytes((scans / "1.jpg").read_bytes()[:5000])
    (scans / "catalogue.csv").write_text(
        "file,writer,date,box\n1.jpg,Anne,1790,7\n2.jpg,Anne,1791,7\ncopy-of-4.jpg,,1801,8\n"
    )
    for name in "3.jpg", "4.jpg":
        shutil.copy(scans / name, out)
    shown, model = {}, small_model()
    for store, location in ("embedded", out / "archive"), ("opensearch", f"{server}/{NAME}"):
        with Archive(location) as archive:
            shown[store] = fill(archive, scans, model)
    with closing(sqlite3.connect(out / "archive" / "archive.sqlite")) as database, database:
        (out / "model.npz").write_bytes(database.execute("SELECT data FROM models").fetchone()[0])
        database.execute("UPDATE models SET data = x''")
    (out / "shown.json").write_text(json.dumps(shown))
    (out / "indices.json").write_text(json.dumps(dump_indices(server)))
    with tarfile.open(Path(__file__).with_name("archives.tar.xz"), "w:xz") as packed:
        packed.add(out, ".")
    shutil.rmtree(work)


if __name__ == "__main__":
    main(sys.argv[1])
