"""Real OpenSearch and Redis for the tests, started the way `samehand services up` starts them.

To reuse servers that are already running, name them in SAMEHAND_TEST_OPENSEARCH and SAMEHAND_TEST_BROKER.
SAMEHAND_TEST_OPENSEARCH=three-nodes starts a cluster of three instead of one node.
SAMEHAND_TEST_OPENSEARCH_VERSION chooses another version for the ones started here.
"""

import os
import shutil
import sys
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from samehand.services.local import LocalServices
from tests.nodes import three_nodes


@contextmanager
def private_services():
    if sys.platform == "win32":
        pytest.skip("conda-forge has no Redis for Windows: run these tests in WSL")
    # Not under pytest's own folder, which the user `nobody` cannot reach.
    folder = Path(tempfile.mkdtemp(prefix="samehand tests-"))
    folder.chmod(0o755)
    services = LocalServices(folder)
    try:
        with pytest.MonkeyPatch.context() as patch:
            # A short-lived server gains nothing from Java's optimising compiler, which competes for the cores.
            patch.setenv("OPENSEARCH_JAVA_OPTS", "-XX:TieredStopAtLevel=1 -Xms1g -Xmx1g")
            version = os.environ.get("SAMEHAND_TEST_OPENSEARCH_VERSION")
            services.up(ports={"opensearch": 0, "broker": 0}, version=version)
            yield services
    finally:
        services.down()
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def own_services():
    """Servers that belong to this run alone, for tests that stop and start them."""
    with private_services() as services:
        yield services


@pytest.fixture(scope="session")
def strict_cluster():
    with three_nodes() as nodes:
        yield nodes["a"][0]


@pytest.fixture(scope="session")
def opensearch_url(request):
    if os.environ.get("SAMEHAND_TEST_OPENSEARCH") == "three-nodes":
        return request.getfixturevalue("strict_cluster")
    return os.environ.get("SAMEHAND_TEST_OPENSEARCH") or request.getfixturevalue("own_services").up()["opensearch"]


@pytest.fixture(scope="session")
def broker_url(request):
    return os.environ.get("SAMEHAND_TEST_BROKER") or request.getfixturevalue("own_services").up()["broker"]


@contextmanager
def scratch_archive(server):
    """The address of an archive that does not exist yet, and is deleted afterwards."""
    name = f"test{uuid.uuid4().hex[:12]}"
    try:
        yield f"{server}/{name}"
    finally:
        httpx.delete(f"{server}/{name}*.samehand*", timeout=60, trust_env=False)


@pytest.fixture
def opensearch_location(opensearch_url):
    with scratch_archive(opensearch_url) as location:
        yield location
