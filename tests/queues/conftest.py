from dataclasses import dataclass

import pytest

from samehand import Archive
from tests.servers import scratch_archive
from tests.workers import Workers, database


@dataclass
class Loaded:
    location: str
    broker: str


@pytest.fixture(scope="package")
def loaded(opensearch_url, broker_url, scans, tmp_path_factory):
    """An archive after one ingest through the broker and nothing else, with its two workers still listening."""
    folder = tmp_path_factory.mktemp("loaded")
    (folder / "broken.jpg").write_bytes(b"not a scan")
    with scratch_archive(opensearch_url) as location, Workers(database(broker_url, 2), folder / "log") as workers:
        workers.start("ingest", processes=2)
        workers.start("verify", processes=2)
        with Archive(location, broker=workers.broker) as archive:
            archive.ingest([scans, folder / "broken.jpg"], metadata=scans / "labels.csv")
        yield Loaded(location, workers.broker)
