"""No Dashboards server is run. Its objects are checked against the real indices that an ingest on workers leaves."""

import json
from base64 import b64decode
from email.parser import BytesParser
from io import BytesIO

import httpx
import pytest
from PIL import Image

from samehand import Archive
from tests.gateway import http_server


@pytest.fixture
def objects(loaded, samehand, tmp_path):
    ran = samehand("dashboards", "--archive", loaded.location, "--output", tmp_path / "a.ndjson", "--web", "https://w/")
    assert ran.status == 0
    return {saved["id"]: saved for saved in map(json.loads, (tmp_path / "a.ndjson").read_text().splitlines())}


def ask(loaded, pattern, path, body=None):
    url = f"{loaded.location.rpartition('/')[0]}/{pattern['attributes']['title']}/{path}"
    return httpx.post(url, json=body, trust_env=False).raise_for_status().json()


def panels(objects):
    """Each panel's attributes, its index pattern and its query, as Dashboards would put it."""
    (dashboard,) = (saved for saved in objects.values() if saved["type"] == "dashboard")
    references = {reference["name"]: reference for reference in dashboard["references"]}
    for panel in json.loads(dashboard["attributes"]["panelsJSON"]):
        saved = objects[references[panel["panelRefName"]]["id"]]
        assert saved["type"] == references[panel["panelRefName"]]["type"]
        source = json.loads(saved["attributes"]["kibanaSavedObjectMeta"]["searchSourceJSON"])
        (pattern,) = (objects[each["id"]] for each in saved["references"] if each["name"] == source["indexRefName"])
        yield saved["attributes"], pattern, {"query_string": {"query": source["query"]["query"] or "*"}}


def test_every_field_named_is_in_the_index(loaded, objects):
    for attributes, pattern, _ in panels(objects):
        real = {
            name: next(iter(kinds.values()))
            for name, kinds in ask(loaded, pattern, "_field_caps?fields=*")["fields"].items()
        }
        for field in json.loads(pattern["attributes"]["fields"]):
            found = real[field["name"]]
            assert ([found["type"]], found["aggregatable"]) == (field["esTypes"], field["aggregatable"])
        shown = {*attributes.get("columns", []), *json.loads(pattern["attributes"]["fieldFormatMap"])}
        assert shown <= set(real)
        for aggregation in json.loads(attributes.get("visState", "{}")).get("aggs", []):
            assert aggregation["type"] == "count" or real[aggregation["params"]["field"]]["aggregatable"]


def as_request(aggregation):
    given = aggregation["params"]
    request = {name: given[name] for name in ("field", "size", "interval") if name in given}
    return {aggregation["type"]: request | ({"missing": "__missing__"} if given.get("missingBucket") else {})}


def test_every_panel_has_data_after_an_ingest_alone(loaded, objects):
    seen = []
    for attributes, pattern, query in panels(objects):
        aggregations = json.loads(attributes.get("visState", "{}")).get("aggs", [])
        body = {
            "query": query,
            "sort": [{field: order} for field, order in attributes.get("sort", [])],
            "aggs": {each["id"]: as_request(each) for each in aggregations if each["type"] != "count"},
        }
        reply = ask(loaded, pattern, "_search", body)
        first = reply["hits"]["hits"][0]["_source"]
        assert set(attributes.get("columns", [])) <= set(first), attributes["title"]
        for result in reply.get("aggregations", {}).values():
            assert result.get("buckets") or result.get("value"), attributes["title"]
        if "thumbnail" in attributes.get("columns", []):
            kind, _, data = first["thumbnail"].removeprefix("data:").partition(";base64,")
            assert Image.open(BytesIO(b64decode(data))).get_format_mimetype() == kind
            # Dashboards cuts each cell of a table at `truncate:maxHeight`, which is 115 pixels.
            assert int(json.loads(pattern["attributes"]["fieldFormatMap"])["thumbnail"]["params"]["height"]) < 115
            assert "https://w/#/search?page={{value}}" in pattern["attributes"]["fieldFormatMap"]
        seen.append(attributes["title"])
    assert len(seen) == sum(saved["type"] in ("search", "visualization") for saved in objects.values()) == 8


def test_filter_on_a_group_leaves_its_pages_and_matches(loaded, objects):
    with Archive(loaded.location) as archive:
        group = next(iter(archive.store.counts("group")))
    for attributes, pattern, query in panels(objects):
        if "failures" not in attributes["title"]:
            filtered = {"query": {"bool": {"filter": [query, {"match_phrase": {"group": group}}]}}}
            assert 0 < ask(loaded, pattern, "_count", filtered)["count"] <= 3, attributes["title"]


def test_objects_have_the_form_of_a_real_export(objects, shared):
    lines = (shared / "formats" / "dashboards" / "apache-1.0.0.ndjson").read_text().splitlines()
    real = {saved["type"]: saved for saved in map(json.loads, lines) if "type" in saved}
    for saved in objects.values():
        example = real[saved["type"]]
        assert saved["migrationVersion"] == example["migrationVersion"] and set(saved) <= set(example)
        for name in set(saved["attributes"]) & set(example["attributes"]):
            assert type(saved["attributes"][name]) is type(example["attributes"][name])


@pytest.mark.parametrize(
    ("status", "reply", "exit_status", "said"),
    [
        (
            200,
            {"success": True, "successCount": 12},
            0,
            "/app/dashboards?security_tenant=global#/view/samehand-wills-overview",
        ),
        (200, {"success": False, "errors": [{"id": "x", "error": {"type": "conflict"}}]}, 1, "x (conflict)"),
        (401, b"Unauthorized", 1, "SAMEHAND_PASSWORD"),
        (400, {"error": "no handler found"}, 1, "port 5601"),
    ],
)
def test_import(samehand, status, reply, exit_status, said):
    requests = []
    with http_server(lambda *request: requests.append(request) or (status, reply)) as port:
        address = f"http://127.0.0.1:{port}"
        ran = samehand("dashboards", "--archive", f"{address}/wills", "--url", address.replace("//", "//me:hush@"))
    assert ran.status == exit_status and said in ran.err and "hush" not in ran.err
    ((method, path, headers, body),) = requests
    assert (method, path) == ("POST", "/api/saved_objects/_import?overwrite=true")
    assert headers["osd-xsrf"] and headers["kbn-xsrf"] and headers["authorization"] == "Basic bWU6aHVzaA=="
    assert headers["securitytenant"] == "global"
    (part,) = BytesParser().parsebytes(f"content-type: {headers['content-type']}\n\n".encode() + body).get_payload()
    assert part.get_param("name", header="content-disposition") == "file" and part.get_filename().endswith(".ndjson")
    assert len(part.get_payload().splitlines()) == 12
