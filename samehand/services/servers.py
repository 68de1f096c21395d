"""How each of the two servers is configured, launched and asked whether it is ready."""

import json
import os
import socket
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil

from samehand.services.account import hand_over
from samehand.services.programs import opensearch_home

LOOPBACK = "127.0.0.1"
# A million pages rank within this heap: signatures and tokens are read through the file cache, which needs the rest.
LARGEST_DEFAULT_HEAP_MB = 2048


class OpenSearch:
    name = "opensearch"
    title = "OpenSearch"
    usual_port = 9200

    def url(self, port: int) -> str:
        return f"http://{LOOPBACK}:{port}"

    def prepare(self, programs: Path, folder: Path, port: int) -> tuple[list[str], dict[str, str]]:
        """Write the configuration under `folder`, and give the command and its environment."""
        home = opensearch_home(programs)
        for name in ("config", "data", "logs", "tmp"):
            (folder / name).mkdir(exist_ok=True)
            hand_over(folder / name)
        settings = {
            "cluster.name": "samehand",
            "discovery.type": "single-node",
            "network.host": LOOPBACK,
            "http.port": port,
            "transport.port": 0,
            "path.data": str(folder / "data"),
            "path.logs": str(folder / "logs"),
            # The usual limits are percentages, which stop a laptop that has 50 GB free on a 1 TB disk.
            "cluster.routing.allocation.disk.watermark.low": "1gb",
            "cluster.routing.allocation.disk.watermark.high": "750mb",
            "cluster.routing.allocation.disk.watermark.flood_stage": "500mb",
        }
        heap = min(LARGEST_DEFAULT_HEAP_MB, max(512, psutil.virtual_memory().total >> 22))
        # The shipped options put logs and heap dumps under the programs, where the server may not write.
        shipped = (home / "config" / "jvm.options").read_text("utf-8").splitlines()
        java = [line for line in shipped if not any(word in line for word in ("logs/", "HeapDump", "-Xm"))]
        files = {
            "opensearch.yml": json.dumps(settings, indent=2, ensure_ascii=False),  # JSON is YAML
            "jvm.options": "\n".join([*java, f"-Xms{heap}m", f"-Xmx{heap}m"]),
            "log4j2.properties": (home / "config" / "log4j2.properties").read_text("utf-8"),
        }
        for name, text in files.items():
            (folder / "config" / name).write_text(text + "\n", "utf-8")
            hand_over(folder / "config" / name)
        return [str(home / "bin" / "opensearch")], {
            "OPENSEARCH_HOME": str(home),
            "OPENSEARCH_JAVA_HOME": str(programs / "lib" / "jvm"),
            "OPENSEARCH_JAVA_OPTS": os.environ.get("OPENSEARCH_JAVA_OPTS", ""),
            "OPENSEARCH_PATH_CONF": str(folder / "config"),
            # The start script runs in its home, and would split an absolute path that has a space in it.
            "OPENSEARCH_TMPDIR": os.path.relpath(folder / "tmp", home),
        }

    def answers(self, port: int) -> bool:
        connection = HTTPConnection(LOOPBACK, port, timeout=5)
        try:
            # Yellow means that every primary shard has been read back from disk.
            connection.request("GET", "/_cluster/health?wait_for_status=yellow&timeout=1s")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()


class Redis:
    name = "broker"
    title = "Redis"
    usual_port = 6379

    def url(self, port: int) -> str:
        return f"redis://{LOOPBACK}:{port}/0"

    def prepare(self, programs: Path, folder: Path, port: int) -> tuple[list[str], dict[str, str]]:
        options = ["--bind", LOOPBACK, "--port", str(port), "--dir", str(folder), "--appendonly", "yes", "--save", ""]
        return [str(programs / "bin" / "redis-server"), *options], {}

    def answers(self, port: int) -> bool:
        try:
            with socket.create_connection((LOOPBACK, port), timeout=5) as connection:
                connection.sendall(b"PING\r\n")
                return connection.recv(64).startswith(b"+PONG")
        except OSError:
            return False


SERVERS: dict[str, OpenSearch | Redis] = {server.name: server for server in (OpenSearch(), Redis())}
