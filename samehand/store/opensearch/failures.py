"""What a cluster's refusals mean, each with its fix."""

import re
from typing import Any

from samehand.errors import ArchiveError
from samehand.store.interface import Unavailable


class TransientError(ArchiveError):
    """It may well work in a moment."""


class Unreachable(TransientError, Unavailable):
    """The cluster is down, starting or overloaded."""


class Blocked(TransientError):
    """The index takes no writes."""


class Forbidden(ArchiveError):
    """The user lacks a right."""


class NoIndex(ArchiveError):
    """The index does not exist, or no longer."""


class NotFound(ArchiveError):
    """The template or other thing asked for does not exist."""


class Conflict(ArchiveError):
    """Another writer got there first."""


class TooLarge(ArchiveError):
    """The cluster, or a proxy before it, takes no request of that size."""


class Expensive(ArchiveError):
    """The cluster allows no query of that kind."""


class Unbalanced(ArchiveError):
    """The cluster wants as many copies of each shard as it has zones."""

    def __init__(self, message: str, zones: int) -> None:
        super().__init__(message)
        self.zones = zones


# Raised, with various statuses, while shards are being opened or moved.
SHARD_TROUBLE = (
    "no_shard_available",
    "unavailable_shards",
    "illegal_index_shard_state",
    "node_closed",
    "node_not_connected",
    "node_disconnected",
    "connect_transport",
    "search_context_missing",
)


def explain(server: str, status: int, error: Any) -> ArchiveError:
    """`error` is that key of a reply, or of one item in it; or the text that a proxy sent instead."""
    said = str(error)
    reason = _deepest_reason(error)[:400]
    if status == 401:
        return ArchiveError(
            f"{server}: the user name, password or key is wrong or missing. "
            "Set SAMEHAND_USER and SAMEHAND_PASSWORD, or SAMEHAND_API_KEY."
        )
    if status == 413:
        return TooLarge(
            f"{server}: a request that cannot be split is too large for it (HTTP 413). Have the administrator allow "
            "10 MB: http.max_content_length on the cluster, or the proxy's limit, such as client_max_body_size."
        )
    if "allow_expensive_queries" in said:
        return Expensive(
            f"{server}: the cluster refuses this query ({reason}). "
            "Have the administrator set search.allow_expensive_queries to true."
        )
    if zones := re.search(r"multiple of total awareness attributes \[(\d+)", said):
        return Unbalanced(f"{server}: the cluster refuses the number of replicas ({reason}).", int(zones[1]))
    if "No space left" in said or ("cluster_block" in said and ("disk usage" in said or "create-index" in said)):
        return Blocked(
            f"{server}: the cluster has too little disk and takes no writes ({reason}). "
            "Free some disk or add a node, then run the command again."
        )
    if "cluster_block" in said and status != 503:
        return Blocked(
            f"{server}: the archive is read-only ({reason}). "
            "Have the administrator clear its index.blocks settings, then run the command again."
        )
    if status == 403:
        return Forbidden(
            f"{server}: this user lacks a right ({reason}). "
            "Have the administrator grant it, or set SAMEHAND_USER to a user who has it."
        )
    if "index_not_found" in said:
        return NoIndex(f"{server}: part of the archive is missing ({reason}). Restore it from a copy.")
    if "unable to find script" in said:
        return ArchiveError(
            f"{server}: samehand's scripts are missing. Have the administrator run `samehand install {server}`."
        )
    if status == 409 or "resource_already_exists" in said:
        return Conflict(f"{server}: another writer changed the same thing ({reason}). Run the command again.")
    if status in (429, 502, 503, 504) or any(trouble in said for trouble in SHARD_TROUBLE):
        return Unreachable(
            f"{server}: the cluster is starting or overloaded ({reason}). "
            "Check its health, or use fewer workers, then run the command again."
        )
    if not isinstance(error, dict):
        return ArchiveError(f"{server}: the answer (HTTP {status}) is not OpenSearch's. Check the host and port.")
    kind = NotFound if status == 404 else ArchiveError
    return kind(f"{server}: the cluster refused a request with HTTP {status} ({reason}).")


def _deepest_reason(error: Any) -> str:
    if not isinstance(error, dict):
        return " ".join(str(error).split())
    if error.get("failed_shards"):
        return _deepest_reason(error["failed_shards"][0]["reason"])
    return _deepest_reason(error.get("caused_by") or error.get("reason") or error.get("type"))
