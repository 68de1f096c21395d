"""Preparing an OpenSearch cluster, for an administrator whose users may not."""

from contextlib import closing

from samehand.addresses import Server
from samehand.store.opensearch.connection import Connection
from samehand.store.opensearch.indices import install


def install_on(server: Server) -> list[str]:
    """Put the index templates and scripts there. Returns the names of those that were not in place."""
    with closing(Connection(server)) as connection:
        return install(connection)
