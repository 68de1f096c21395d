"""The indices of an archive, and the templates and scripts that all archives on a cluster share."""

import hashlib
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from samehand.errors import ArchiveError, UsageError
from samehand.mappings import FOLDER
from samehand.store.opensearch.connection import Connection, Json, encode
from samehand.store.opensearch.failures import Conflict, Forbidden, NoIndex, NotFound, Unbalanced

# In the names of indices, templates and scripts. It stays while an archive can be upgraded in its own indices.
INDEX_VERSION = 2
# Templates whose patterns overlap must differ in priority, and ours start with a wildcard: so, numbers that others
# are unlikely to have taken, above those of the templates that ship with either engine.
FIRST_PRIORITY = 5170

# A script stored without its context is accepted unchecked.
SCRIPT_CONTEXTS = {
    "signature": "score",
    "cosine": "score",
    "frequencies-start": "aggs_init",
    "frequencies-count": "aggs_map",
    "frequencies-shard": "aggs_combine",
    "frequencies-gather": "aggs_reduce",
}
# Other clients call this by name, so its name has no version.
SEARCH_TEMPLATE = "same-hand"


@dataclass(frozen=True)
class Names:
    """Each is an alias of the index `concrete(name)`. The archive's own name is an alias of its current pages."""

    archive: str

    def of(self, kind: str) -> str:
        return f"{self.archive}.samehand.{kind}"

    def pages(self, model_id: str) -> str:
        return self.of(f"pages.{model_id}")

    def descriptions(self, model_id: str) -> str:
        return self.of(f"descriptions.{model_id}")

    def generation(self, model_id: str) -> list[str]:
        """What depends on the model, and is built anew by a refit."""
        return [self.pages(model_id), self.descriptions(model_id)]


def concrete(alias: str) -> str:
    return f"{alias}.{INDEX_VERSION}"


def script_id(name: str) -> str:
    return f"samehand-{INDEX_VERSION}-{name}"


def templates() -> dict[str, Json]:
    found = {}
    for priority, path in enumerate(sorted((FOLDER / "templates").glob("*.json")), FIRST_PRIORITY):
        template = json.loads(path.read_text())
        template["mappings"]["_meta"] = {"samehand": INDEX_VERSION}
        found[script_id(path.stem)] = {
            "index_patterns": [f"*.samehand.{path.stem}*.{INDEX_VERSION}"],
            "priority": priority,
            "template": template,
            "_meta": {"digest": hashlib.sha256(encode(template)).hexdigest()},
        }
    return found


def install(connection: Connection) -> list[str]:
    """Put in place the templates and scripts that are missing or differ. Gives their names."""
    changed = []
    for name, template in templates().items():
        try:
            present = connection.request("GET", f"_index_template/{name}").get("index_templates", [])
        except NotFound:
            present = []
        if [each["index_template"].get("_meta") for each in present] != [template["_meta"]]:
            _put_balanced(connection, f"_index_template/{name}", template, template["template"]["settings"])
            changed.append(name)
    for stem, context in {**SCRIPT_CONTEXTS, SEARCH_TEMPLATE: None}.items():
        name, language = (script_id(stem), "painless") if context else (f"samehand-{stem}", "mustache")
        source = (FOLDER / "scripts" / f"{stem}.{language}").read_text()
        if connection.request("GET", f"_scripts/{name}").get("script", {}).get("source") != source:
            path = f"_scripts/{name}/{context}" if context else f"_scripts/{name}"
            connection.request("PUT", path, {"script": {"lang": language, "source": source}})
            changed.append(name)
    return changed


def _put_balanced(connection: Connection, path: str, body: Json, settings: Json, **parameters: str) -> None:
    """`settings` is that part of `body`. The refusal tells the number of zones, which takes a right to ask for."""
    try:
        connection.request("PUT", path, body, **parameters)
    except Unbalanced as refusal:
        settings["auto_expand_replicas"] = f"0-{refusal.zones - 1}"
        connection.request("PUT", path, body, **parameters)


def install_if_allowed(connection: Connection) -> None:
    """Without the right, rely on an administrator having done it: `create_indices` finds out."""
    with suppress(Forbidden):
        install(connection)


def wanted_shards() -> int | None:
    text = os.environ.get("SAMEHAND_SHARDS")
    if text and not (text.isdecimal() and 1 <= int(text) <= 1024):
        raise UsageError(f"SAMEHAND_SHARDS is {text!r}. Set it to a number from 1 to 1024.")
    return int(text) if text else None


def create_indices(connection: Connection, aliases: list[str], shards: int) -> None:
    """Those that are not there yet."""

    def create(alias: str) -> None:
        with suppress(Conflict):
            settings = {"number_of_shards": shards}
            # Until the replicas have started, a write would be acknowledged with only one copy made.
            body = {"settings": settings, "aliases": {alias: {}}}
            _put_balanced(connection, concrete(alias), body, settings, wait_for_active_shards="all")
        (mapping,) = connection.request("GET", f"{concrete(alias)}/_mapping").values()
        if mapping["mappings"].get("_meta", {}).get("samehand") != INDEX_VERSION:
            drop_indices(connection, [alias])
            raise ArchiveError(
                f"{connection.url}: samehand's index templates are missing, and this user may not install them. "
                f"Have the administrator run `samehand install {connection.url}`."
            )
        add_missing_fields(connection, alias)

    with ThreadPoolExecutor(len(aliases)) as threads:
        list(threads.map(create, aliases))


def add_missing_fields(connection: Connection, alias: str) -> None:
    """To an index that was made from an earlier release's template."""
    kind = alias.split(".")[2]
    wanted = templates()[script_id(kind)]["template"]["mappings"]["properties"]
    (mapping,) = connection.request("GET", f"{concrete(alias)}/_mapping").values()
    if missing := {name: field for name, field in wanted.items() if name not in mapping["mappings"]["properties"]}:
        connection.request("PUT", f"{concrete(alias)}/_mapping", {"properties": missing})


def drop_indices(connection: Connection, aliases: list[str]) -> None:
    for alias in aliases:
        with suppress(NoIndex):
            connection.request("DELETE", concrete(alias))
