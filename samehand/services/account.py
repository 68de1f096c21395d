"""Who runs the servers. OpenSearch refuses to run as root, so root's servers run as `nobody`."""

import os
import stat
import tempfile
from pathlib import Path
from typing import Any

ROOTS_FOLDER = Path("/var/lib/samehand")


def default_folder() -> Path:
    if os.geteuid() == 0:
        return ROOTS_FOLDER / "services"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "samehand" / "services"


def process_identity() -> dict[str, Any]:
    """Keyword arguments for `subprocess.Popen`."""
    if os.geteuid() != 0:
        return {}
    import pwd  # Windows has none, and must get as far as being told that it cannot run the servers

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(path: Path) -> None:
    """Make a file or folder the servers' own, and nobody else's."""
    path.chmod(0o700 if path.is_dir() else 0o600)
    if identity := process_identity():
        os.chown(path, identity["user"], identity["group"])


def servers_folder(folder: Path) -> Path:
    """Where the programs and data lie: `folder/servers`.

    If `nobody` cannot reach that (under /root, say), it is a link to a folder that `nobody` can reach.
    Opening up the folders above it instead would expose whatever else they hold.
    """
    servers = folder / "servers"
    if not servers.exists():
        servers.unlink(missing_ok=True)
        if os.geteuid() == 0 and not all(each.stat().st_mode & stat.S_IXOTH for each in (folder, *folder.parents)):
            make_passable(ROOTS_FOLDER)
            servers.symlink_to(tempfile.mkdtemp(prefix="services-", dir=ROOTS_FOLDER))
        else:
            servers.mkdir()
        servers.chmod(0o755)
    return servers.resolve()


def make_passable(folder: Path) -> None:
    """Create a folder and its missing parents so that the servers can pass through, whatever the umask."""
    for each in reversed((folder, *folder.parents)):
        if not each.exists():
            each.mkdir(exist_ok=True)
            each.chmod(0o755)
