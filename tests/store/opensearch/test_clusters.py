"""Clusters as institutions run them: secured, busy, full, shared with others."""

import json
import re
import socket
import time
from contextlib import ExitStack, closing
from urllib.parse import quote

import httpx
import numpy as np
import pytest

from samehand import Archive, ArchiveError
from samehand.store.interface import Match
from samehand.store.opening import open_store
from samehand.store.opensearch import state
from tests.gateway import PASSWORD, http_server, passing_on, secured
from tests.store.test_stores import ids, made_up
from tests.workers import wait_until


@pytest.fixture
def cluster(opensearch_url):
    with httpx.Client(base_url=opensearch_url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def name(opensearch_location):
    return opensearch_location.rpartition("/")[2]


@pytest.fixture
def https(opensearch_url, tmp_path, monkeypatch):
    with secured(opensearch_url, tmp_path / "ca.pem") as url:
        monkeypatch.setenv("SAMEHAND_CA_FILE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("SAMEHAND_USER", "admin")
        monkeypatch.setenv("SAMEHAND_PASSWORD", PASSWORD)
        yield url


def test_password_typed_in_the_address_works_and_is_neither_shown_nor_stored(
    https, name, scans, samehand, cluster, monkeypatch
):
    monkeypatch.delenv("SAMEHAND_USER")
    typed = https.replace("://", f"://admin:{quote(PASSWORD, safe='')}@") + f"/{name}"
    ran = [
        samehand("ingest", *sorted(scans.glob("*-001-*")), "--archive", typed, "--json"),
        samehand("status", "--archive", typed, "--json"),
    ]
    assert ran[1].records[0]["pages"] == 3 and ran[1].records[0]["archive"] == f"{https}/{name}"
    ran += [
        samehand("status", "--archive", wrong)
        for wrong in (typed + "-missing", typed + "/Not A Name", https.replace("://", f"://admin:{PASSWORD}@") + "/x")
    ]
    assert [each.status for each in ran] == [0, 0, 1, 2, 2]
    stored = cluster.get(f"/{name}*/_search?size=100").text
    records = str(list(open_store(typed).scan()))
    assert "generated-001" in stored and "generated-001" in records
    assert not re.search("s3cr[@%]", stored + records + "".join(each.out + each.err for each in ran))


def test_unknown_authority_and_wrong_password_each_name_the_fix(https, name, samehand, monkeypatch):
    monkeypatch.setenv("SAMEHAND_PASSWORD", "not-this-one")
    ran = samehand("status", "--archive", f"{https}/{name}")
    assert ran.status == 1 and "SAMEHAND_PASSWORD" in ran.err and "not-this-one" not in ran.err
    monkeypatch.delenv("SAMEHAND_CA_FILE")
    ran = samehand("status", "--archive", f"{https}/{name}")
    assert ran.status == 1 and "SAMEHAND_CA_FILE" in ran.err


def test_administrator_installs_then_a_loader_ingests_and_a_reader_searches(
    own_services, name, tmp_path, scans, samehand, monkeypatch
):
    server = own_services.up()["opensearch"]  # these tests' own, since it is left for a moment without templates
    httpx.delete(f"{server}/_index_template/samehand-*", trust_env=False)
    pages = sorted(scans.glob("*-001-*"))
    with secured(server, tmp_path / "ca.pem") as https:
        monkeypatch.setenv("SAMEHAND_CA_FILE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("SAMEHAND_PASSWORD", PASSWORD)

        def run_as(user, *arguments):
            monkeypatch.setenv("SAMEHAND_USER", user)
            return samehand(*arguments, "--archive", f"{https}/{name}", "--json")

        refused = run_as("loader", "ingest", *pages)
        assert refused.status == 1 and f"samehand install {https}" in refused.err
        assert "lacks a right" in run_as("loader", "install").err
        assert "samehand-2-pages" in run_as("installer", "install").records[0]["installed"]
        assert run_as("installer", "install").records[0]["installed"] == []
        assert run_as("loader", "ingest", *pages).status == 0
        assert run_as("loader", "ingest", scans, "--match").status == 0  # enough pages for a refit
        assert run_as("reader", "status").records[0]["pages"] == 36
        assert len(run_as("reader", "search", pages[0], "--all", "--top", 2).records[0]["hits"]) == 2
        refused = run_as("reader", "remove", pages[0])
        assert refused.status == 1 and "lacks a right" in refused.err
        assert run_as("loader", "remove", pages[0]).status == 0


def test_server_that_is_down_or_is_something_else(samehand):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        ran = samehand("status", "--archive", f"http://127.0.0.1:{unused.getsockname()[1]}/letters")
    assert ran.status == 1 and "samehand services up" in ran.err
    with http_server(lambda *_: (200, b"<html>")) as port:
        assert "not OpenSearch's" in samehand("status", "--archive", f"http://127.0.0.1:{port}/letters").err


def test_somebody_elses_index_of_that_name_is_left_alone(opensearch_location, name, cluster):
    cluster.put(f"/{name}", json={"settings": {"auto_expand_replicas": "0-all"}}).raise_for_status()
    try:
        with pytest.raises(ArchiveError, match="not samehand's"):
            open_store(opensearch_location, create=True)
    finally:
        assert cluster.delete(f"/{name}").is_success


def test_read_only_archive_names_the_fix_and_can_still_be_searched(opensearch_location, name, cluster, monkeypatch):
    monkeypatch.setenv("SAMEHAND_PATIENCE", "0.2")
    with closing(open_store(opensearch_location, create=True)) as store:
        store.put(store.model_id(), [made_up(1)])
        cluster.put(f"/{name}*/_settings", json={"index.blocks.write": True})
        with pytest.raises(ArchiveError, match=r"read-only.*index\.blocks"):
            store.put(store.model_id(), [made_up(2)])
        assert store.document_frequencies(store.model_id(), "graphemes", 300)[1] == 1


def test_full_disk_names_the_fix(opensearch_location, name, cluster, monkeypatch):
    monkeypatch.setenv("SAMEHAND_PATIENCE", "0")
    with closing(open_store(opensearch_location, create=True)) as store:
        # The block that a node sets when its disk is nearly full. It lifts it at its next look at the disk.
        cluster.put(f"/{name}*/_settings", json={"index.blocks.read_only_allow_delete": True})
        with pytest.raises(ArchiveError, match="too little disk"):
            store.put(store.model_id(), [made_up(2)])


def test_only_the_items_turned_away_are_sent_again(opensearch_url, opensearch_location, name):
    open_store(opensearch_location, create=True).close()
    random, accepted = np.random.default_rng(0), []
    busy = {"status": 429, "error": {"type": "rejected_execution_exception", "reason": "the queue is full"}}

    def answer(method, path, headers, body):
        if not path.startswith("/_bulk"):
            return forward(method, path, headers, body)
        lines, items = body.splitlines(keepends=True), []
        for head, document in zip(lines[::2], lines[1::2], strict=True):
            if random.random() < 0.3:
                items.append({"index": busy})
            else:
                accepted.append(head)
                items += json.loads(forward(method, path, headers, head + document)[1])["items"]
        return 200, {"errors": True, "items": items}

    pages = [made_up(number) for number in range(6)]
    with (
        passing_on(opensearch_url) as forward,
        http_server(answer) as port,
        closing(open_store(f"http://127.0.0.1:{port}/{name}")) as store,
    ):
        store.put(store.model_id(), pages)
        assert store.count() == len(store.outlines(ids(pages))) == len(store.descriptions(store.model_id(), ids(pages)))
    assert len(accepted) == len(set(accepted)) == 4 * len(pages)


def test_proxy_that_takes_only_small_requests(opensearch_url, opensearch_location, name):
    limit, refused = 1 << 20, []

    def answer(method, path, headers, body):
        if len(body) <= limit:
            return forward(method, path, headers, body)
        refused.append(len(body))
        return 413, b"<html>Request Entity Too Large</html>"

    pages, large = [made_up(number) for number in range(40)], np.random.default_rng(0).bytes(3_000_000)
    with (
        passing_on(opensearch_url) as forward,
        http_server(answer) as port,
        closing(open_store(f"http://127.0.0.1:{port}/{name}", create=True)) as store,
    ):
        store.put_state("large", large)
        limit = 100_000
        store.put(store.model_id(), pages[:20])
        refused.clear()
        store.put(store.model_id(), pages[20:])
        assert not refused and store.state("large") == large
        assert store.count() == len(store.outlines(ids(pages))) == len(pages)
        with pytest.raises(ArchiveError, match=r"413.*client_max_body_size"):
            store.put_state("large", large)


def test_matches_pass_the_filters_that_their_pages_pass(opensearch_location, name, cluster):
    def passing(field, value):
        query = {"query": {"match_phrase": {field: value}}}
        return cluster.post(f"/{name}.samehand.matches/_count", json=query).json()["count"]

    pages = [made_up(number, group="first") for number in range(3)]
    a, b, c = sorted(ids(pages))
    with closing(open_store(opensearch_location, create=True)) as store:
        store.put(model := store.model_id(), pages)
        store.put_matches([Match(a, b, 0.9, "same", 3.0, model), Match(b, c, 0.9, "same", 3.0, model)])
        assert passing("group", "first") == 2
        store.update({b: {"group": "second"}, c: {"group": "second", "group_name": "Clerk"}})
        assert [passing("group", "first"), passing("group", "second"), passing("writer", "Clerk")] == [1, 2, 1]


def test_lease_that_lapses_in_an_outage_is_kept_if_nobody_took_it_and_else_fences_writes(
    opensearch_url, opensearch_location, name, monkeypatch
):
    monkeypatch.setattr(state, "LEASE_SECONDS", 0.5)
    monkeypatch.setenv("SAMEHAND_PATIENCE", "0")
    down = False
    with (
        closing(open_store(opensearch_location, create=True)) as rival,
        passing_on(opensearch_url) as forward,
        http_server(lambda *request: (503, b"") if down else forward(*request)) as port,
        closing(open_store(f"http://127.0.0.1:{port}/{name}")) as store,
        ExitStack() as rivals_lease,
    ):
        with pytest.raises(ArchiveError, match="another has taken over"), store.exclusive("groups") as held:
            down = True
            time.sleep(0.6)
            down = False
            store.put_state("written", b"after the first outage")
            down = True
            wait_until(lambda: rivals_lease.enter_context(rival.exclusive("groups")), 20)
            down = False
            with pytest.raises(ArchiveError, match="another has taken over"):
                store.put_state("written", b"after the second")
        assert held and store.state("written") == b"after the first outage"
        assert rival._state.document("lease/named/groups")
        store.put_state("written", None)


def test_any_client_can_ask_the_search_template_for_pages_in_a_hand(opensearch_location, name, cluster, ingested):
    with Archive(ingested) as archive:
        archive.copy_to(opensearch_location)
        page = archive.store.find(limit=1)[0]
    got = cluster.get(f"/{name}/_source/{page.id}", params={"_source_includes": "id,hand"}).json()
    for size, expected in [({}, 20), ({"size": 2}, 2)]:
        asked = {"id": "samehand-same-hand", "params": got | size}
        hits = [hit["_source"] for hit in cluster.post(f"/{name}/_search/template", json=asked).json()["hits"]["hits"]]
        assert len(hits) == expected and page.id not in [hit["id"] for hit in hits]
        assert [hit["writer"] for hit in hits[:2]] == [page.writer] * 2
