"""A real cluster as strict as a managed one: three zones whose balance is enforced, and no expensive queries."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from samehand.services.account import hand_over, process_identity
from samehand.services.programs import OPENSEARCH_VERSION, install_programs
from samehand.services.servers import OpenSearch
from tests.workers import wait_until

ZONES = ["a", "b", "c"]
JAVA = "-XX:TieredStopAtLevel=1 -Xms400m -Xmx400m"


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def launch(programs, folder, port, transport_port, seeds):
    folder.mkdir()
    hand_over(folder)
    command, environment = OpenSearch().prepare(programs, folder, port)
    settings = json.loads((file := folder / "config" / "opensearch.yml").read_text())
    del settings["discovery.type"]
    settings |= {
        "node.name": folder.name,
        "node.attr.zone": folder.name,
        "transport.port": transport_port,
        "discovery.seed_hosts": [f"127.0.0.1:{seed}" for seed in seeds],
        "cluster.initial_cluster_manager_nodes": ZONES,
        "cluster.routing.allocation.awareness.attributes": "zone",
        "cluster.routing.allocation.awareness.force.zone.values": ZONES,
        "cluster.routing.allocation.awareness.balance": True,
        "search.allow_expensive_queries": False,
    }
    file.write_text(json.dumps(settings))
    environment |= {"PATH": os.defpath, "OPENSEARCH_JAVA_OPTS": JAVA}
    with (folder / "output.log").open("wb") as log:
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, **process_identity())


@contextmanager
def three_nodes(programs=None):
    """Each node's address and process, by its name."""
    folder = Path(tempfile.mkdtemp(prefix="samehand-nodes-"))
    folder.chmod(0o755)
    ports, nodes = free_ports(6), {}
    try:
        if not programs:
            programs = folder / "programs"
            install_programs(programs, os.environ.get("SAMEHAND_TEST_OPENSEARCH_VERSION") or OPENSEARCH_VERSION)
        for zone, port, transport_port in zip(ZONES, ports[:3], ports[3:], strict=True):
            nodes[zone] = f"http://127.0.0.1:{port}", launch(programs, folder / zone, port, transport_port, ports[3:])

        def have_joined():
            for zone, (_, process) in nodes.items():
                assert process.poll() is None, (folder / zone / "output.log").read_text()
            return all(map(OpenSearch().answers, ports[:3]))

        wait_until(have_joined, 400)
        httpx.get(f"{nodes['a'][0]}/_cluster/health?wait_for_nodes=3", timeout=60, trust_env=False).raise_for_status()
        yield nodes
    finally:
        for _, process in nodes.values():
            process.kill()
            process.wait()
        shutil.rmtree(folder)
