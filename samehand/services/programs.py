"""Installing the two servers from conda-forge into a folder of their own."""

import asyncio
import os
import shutil
from pathlib import Path

from samehand.errors import SamehandError

OPENSEARCH_VERSION = "3.5"
# Version 2 runs under Java's security manager, which Java 24 removed.
JAVA = {"2": "openjdk 21.*", "3": "openjdk >=21,<26"}
# Each module is loaded at every start. These serve maps, web logs, gRPC and systemd.
UNUSED_MODULES = ("geo", "ingest-geoip", "ingest-user-agent", "percolator", "systemd", "transport-grpc")


def opensearch_home(programs: Path) -> Path:
    return programs / "libexec" / "opensearch"


def is_installed(programs: Path) -> bool:
    # The package has no plugins folder. It is made last, so an interrupted download is done again.
    return (opensearch_home(programs) / "plugins").is_dir()


def install_programs(programs: Path, version: str) -> None:
    """About 350 MB, downloaded once for each user: further folders are linked from the package cache."""
    from rattler import VirtualPackage, install, solve

    async def fetch() -> None:
        specs = [f"opensearch {version}.*", JAVA.get(version.split(".")[0], "openjdk"), "redis-server"]
        records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
        await install(records, programs, show_progress=False)

    # The servers may run as another user, who must be able to read their programs.
    umask = os.umask(0o022)
    try:
        shutil.rmtree(programs, ignore_errors=True)
        asyncio.run(fetch())
        for module in UNUSED_MODULES:
            shutil.rmtree(opensearch_home(programs) / "modules" / module, ignore_errors=True)
        (opensearch_home(programs) / "plugins").mkdir()
    except Exception as error:  # rattler's errors share no base class
        raise SamehandError(
            f"{programs}: OpenSearch {version} and Redis could not be installed from conda-forge ({error}). "
            "Check the network and the free disk (1 GB), then run `samehand services up` again."
        ) from error
    finally:
        os.umask(umask)
