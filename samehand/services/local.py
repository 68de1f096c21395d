"""Starting and stopping the servers of one folder, which remembers their ports and processes."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from samehand.errors import SamehandError, UsageError
from samehand.polling import poll
from samehand.services.account import default_folder, hand_over, make_passable, process_identity, servers_folder
from samehand.services.programs import OPENSEARCH_VERSION, install_programs, is_installed
from samehand.services.servers import LOOPBACK, SERVERS

MAX_START_SECONDS = 600
MAX_STOP_SECONDS = 60


class LocalServices:
    """OpenSearch and Redis, with their programs and data in one folder. They outlive the process that starts them."""

    def __init__(self, folder: str | Path | None = None, *, say: Callable[[str], None] = lambda message: None) -> None:
        if sys.platform == "win32":
            raise SamehandError(
                "conda-forge has no Redis for Windows, so run `samehand services` in WSL, or use Docker, "
                "or keep the archive in a folder, which needs no server."
            )
        self.folder = Path(folder or default_folder()).expanduser().resolve()
        self._say = say
        self._record = self.folder / "services.json"

    def up(self, *, ports: Mapping[str, int] | None = None, version: str | None = None) -> dict[str, str]:
        """Start whichever server is not running, and give the URLs once both answer.

        `ports` is keyed like the result, and 0 means any free port. A server keeps the port it had,
        and at first takes its usual one if that is free.
        """
        try:
            make_passable(self.folder)
            with FileLock(self.folder / "services.lock"):
                return self._up(ports or {}, version)
        except OSError as error:
            raise SamehandError(
                f"{error.filename or self.folder}: {error.strerror}. Choose another folder with --dir."
            ) from error

    def down(self, names: Iterable[str] = SERVERS) -> list[str]:
        """Stop the servers and keep their data. Gives the names of those that were running."""
        if not self._record.exists():
            return []
        with FileLock(self.folder / "services.lock"):
            return self._stop(self._read(), names)

    def _up(self, ports: Mapping[str, int], version: str | None) -> dict[str, str]:
        state = self._read()
        servers = servers_folder(self.folder)
        if not servers.is_relative_to(self.folder):
            self._say(f"The servers run as `nobody`, who cannot reach {self.folder}, so their data is in {servers}.")
        if not is_installed(servers / "programs"):
            state["version"] = version or OPENSEARCH_VERSION
            self._say(f"Installing OpenSearch {state['version']} and Redis from conda-forge (350 MB, once).")
            install_programs(servers / "programs", state["version"])
        elif version and version != state.get("version"):
            raise UsageError(f"{self.folder} holds OpenSearch {state.get('version')}. Use another --dir for {version}.")
        started = [name for name in SERVERS if not _process(state.get(name))]
        try:
            for name in started:
                self._say(f"Starting {SERVERS[name].title}.")
                port = _choose_port(name, ports.get(name), state.get(name, {}).get("port"))
                state[name] = _launch(name, servers, port)
                self._record.write_text(json.dumps(state, indent=2))
            for name in SERVERS:
                _wait_until_ready(name, state[name], servers / name / "output.log")
        except BaseException:
            self._stop(state, started)
            raise
        return {name: server.url(state[name]["port"]) for name, server in SERVERS.items()}

    def _stop(self, state: dict[str, Any], names: Iterable[str]) -> list[str]:
        running = {name: process for name in names if (process := _process(state.get(name)))}
        try:
            for process in running.values():
                process.terminate()
        except psutil.AccessDenied as error:
            raise SamehandError(
                f"{self.folder}: another user started these servers. Stop them as that user."
            ) from error

        def have_ended() -> bool:
            return not any(_process(state[name]) for name in running)

        if not poll(have_ended, timeout=MAX_STOP_SECONDS):
            for process in running.values():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            poll(have_ended)
        return list(running)

    def _read(self) -> dict[str, Any]:
        return json.loads(self._record.read_text()) if self._record.exists() else {}


def _process(entry: dict[str, Any] | None) -> psutil.Process | None:
    """The recorded process if it still runs. Its start time tells it from a later one with the same id."""
    if entry:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(entry["pid"])
            if abs(_start_time(process) - entry["started"]) < 1 and process.status() != psutil.STATUS_ZOMBIE:
                return process
    return None


def _start_time(process: psutil.Process) -> float:
    """As the system records it, which setting the clock does not change: from boot on Linux, as a date on macOS."""
    return float(process.create_time() - (psutil.boot_time() if psutil.LINUX else 0))


def _choose_port(name: str, wanted: int | None, earlier: int | None) -> int:
    server = SERVERS[name]
    for port in [wanted] if wanted is not None else [earlier or server.usual_port, 0]:
        with socket.socket() as probe, suppress(OSError):
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((LOOPBACK, port))
            return int(probe.getsockname()[1])
    raise SamehandError(f"{server.title} cannot listen on port {wanted}. Stop what is using it, or choose another.")


def _launch(name: str, servers: Path, port: int) -> dict[str, Any]:
    folder = servers / name
    folder.mkdir(exist_ok=True)
    hand_over(folder)
    command, environment = SERVERS[name].prepare(servers / "programs", folder, port)
    with (folder / "output.log").open("wb") as log:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env={"PATH": os.defpath, "HOME": str(folder), "LANG": "C.UTF-8", **environment},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            **process_identity(),
        )
    child.returncode = 0  # It is meant to outlive us: this stops Popen from warning that it does.
    return {"pid": child.pid, "started": _start_time(psutil.Process(child.pid)), "port": port}


def _wait_until_ready(name: str, entry: dict[str, Any], log: Path) -> None:
    server = SERVERS[name]
    poll(lambda: server.answers(entry["port"]) or not _process(entry), timeout=MAX_START_SECONDS)
    if not server.answers(entry["port"]):
        ending = "\n".join(log.read_text("utf-8", errors="replace").splitlines()[-15:])
        raise SamehandError(f"{server.title} did not start. Its log, {log}, ends:\n{ending}")
