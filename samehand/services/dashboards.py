"""The files in dashboards/, as the saved objects that OpenSearch Dashboards and Kibana import."""

import json
from string import Template
from typing import Any

from samehand.addresses import Server
from samehand.errors import SamehandError
from samehand.mappings import FOLDER
from samehand.tls import advice, cluster_context

Json = dict[str, Any]

# The last formats that both products know. OpenSearch Dashboards refuses anything higher.
MIGRATION_VERSIONS = {"index-pattern": "7.6.0", "visualization": "7.10.0", "search": "7.9.3", "dashboard": "7.9.3"}
# The files keep these readable. The import wants each as a string of JSON.
AS_STRINGS = {"fields", "fieldFormatMap", "sourceFilters", "visState", "uiStateJSON", "optionsJSON", "panelsJSON"}
FIELD_TYPES = {"keyword": "string", "text": "string", "date": "date", "binary": "unknown"}


def object_id(archive: str, name: str) -> str:
    return f"samehand-{archive}-{name}"


def saved_objects(archive: str, web: str) -> list[Json]:
    """For the archive of this name, with links to the web page at `web`."""
    values = {"archive": archive, "web": json.dumps(web.rstrip("/"))[1:-1]}
    objects = []
    for path in sorted((FOLDER / "dashboards").glob("*.json")):
        saved = json.loads(Template(path.read_text("utf-8")).substitute(values))
        kind, attributes = saved["type"], saved["attributes"]
        if kind == "index-pattern":
            attributes["fields"] = _fields(path.stem)
        elif kind != "dashboard":
            attributes["title"] += f" ({archive})"
        attributes |= {name: json.dumps(attributes[name]) for name in attributes if name in AS_STRINGS}
        if meta := attributes.get("kibanaSavedObjectMeta"):
            meta["searchSourceJSON"] = json.dumps(meta["searchSourceJSON"])
        for reference in saved["references"]:
            reference["id"] = object_id(archive, reference["id"])
        objects.append(
            {"id": object_id(archive, path.stem), **saved, "migrationVersion": {kind: MIGRATION_VERSIONS[kind]}}
        )
    return sorted(objects, key=lambda saved: list(MIGRATION_VERSIONS).index(saved["type"]))


def _fields(template: str) -> list[Json]:
    """From the index template, so that the objects work even if they are imported before the first ingest."""
    fields = []
    mappings = json.loads((FOLDER / "templates" / f"{template}.json").read_text("utf-8"))["mappings"]
    for name, mapping in mappings["properties"].items():
        kind = mapping["type"]
        has_values = mapping.get("doc_values", kind not in ("text", "binary"))
        fields.append(
            {
                "name": name,
                "type": FIELD_TYPES.get(kind, "number"),
                "esTypes": [kind],
                "count": 0,
                "scripted": False,
                "searchable": mapping.get("index", kind != "binary"),
                "aggregatable": has_values,
                "readFromDocValues": has_values,
            }
        )
    return fields


def as_ndjson(objects: list[Json]) -> str:
    return "".join(json.dumps(saved) + "\n" for saved in objects)


def import_objects(server: Server, objects: list[Json], tenant: str) -> None:
    """Objects of an earlier import are replaced. With no tenant named, they would go to the importer's private one."""
    import httpx

    headers = {"osd-xsrf": "true", "kbn-xsrf": "true", "securitytenant": tenant, **server.authorization()}
    try:
        reply = httpx.post(
            f"{server.url}/api/saved_objects/_import",
            params={"overwrite": "true"},
            files={"file": ("samehand.ndjson", as_ndjson(objects).encode(), "application/ndjson")},
            headers=httpx.Headers(headers, encoding="utf-8"),
            verify=cluster_context(),
            timeout=120,
        )
    except httpx.HTTPError as error:
        fix = advice(str(error)) if "[SSL" in str(error) else "Check the address and that it is running."
        raise SamehandError(f"{server.url}: Dashboards does not answer ({error}). {fix}") from None
    if reply.status_code in (401, 403):
        raise SamehandError(
            f"{server.url}: the password is wrong or missing, or this user may not save objects in the tenant "
            f"`{tenant}`. Set SAMEHAND_USER and SAMEHAND_PASSWORD, or --tenant, "
            "or write a file with --output and import it by hand."
        )
    try:
        outcome = reply.json()
        succeeded = outcome["success"]
    except (ValueError, KeyError, TypeError):
        raise SamehandError(
            f"{server.url}: the import was refused (HTTP {reply.status_code}: {reply.text[:200]}). "
            "Give the address of Dashboards or Kibana, usually on port 5601, and not that of the cluster."
        ) from None
    # A refused object still comes back with status 200.
    if not succeeded:
        refused = ", ".join(f"{each['id']} ({each['error']['type']})" for each in outcome.get("errors", []))
        raise SamehandError(f"{server.url}: some objects were not imported: {refused}. Its log says why.")
