"""The archives that a worker serves. A message may name any, and the worker's credentials would go there."""

import os
from dataclasses import dataclass
from pathlib import Path

from samehand.addresses import CREDENTIALS, Server, is_url, parse_location
from samehand.errors import ArchiveError

NO_CLUSTER = (
    "It has credentials but was given no cluster to send them to, so it serves only folders. "
    "Start it with --only and the cluster's address, or with SAMEHAND_ARCHIVE set."
)


@dataclass(frozen=True)
class Scope:
    within: str | None  # a cluster, one archive on it, or a folder; None is anywhere
    has_credentials: bool

    @classmethod
    def of(cls, only: str | None) -> "Scope":
        """From `--only`; or else, for a worker with credentials, the cluster of its SAMEHAND_ARCHIVE."""
        own, has_credentials = os.environ.get("SAMEHAND_ARCHIVE", ""), any(map(os.environ.get, CREDENTIALS))
        if only and not is_url(only):
            return cls(os.path.realpath(only), has_credentials)
        if not only and not (has_credentials and is_url(own)):
            return cls(None, has_credentials)
        server = Server.parse(only) if only else parse_location(own)[0]
        if login := server.login():  # one typed in the address has to reach the worker's processes
            os.environ["SAMEHAND_USER"], os.environ["SAMEHAND_PASSWORD"] = login
        return cls(server.url, has_credentials)

    @property
    def lacks_cluster(self) -> bool:
        return self.has_credentials and not self.within

    def require(self, archive: str) -> None:
        if self.lacks_cluster and is_url(archive):
            raise ArchiveError(NO_CLUSTER)
        if self.within and not _lies_in(archive, self.within):
            raise ArchiveError(f"It serves only {self.within}, not {archive}. Use that address, or another broker.")


def _lies_in(archive: str, place: str) -> bool:
    if is_url(place):
        return f"{archive}/".startswith(f"{place}/") and "/.." not in archive
    return not is_url(archive) and Path(os.path.realpath(archive)).is_relative_to(place)
