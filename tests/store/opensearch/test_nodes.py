"""A strict cluster of three nodes, one of which is killed during a load."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx

from samehand import Archive
from samehand.store.opening import open_store
from tests.gateway import http_server, passing_on
from tests.nodes import three_nodes
from tests.store.test_stores import ids, made_up
from tests.workers import to_the_last_digit, wait_until


def balancing(forwards):
    """As a load balancer: a request that is under way when its node dies is lost, and the next goes to another."""

    def answer(*request):
        forward = forwards[0]
        try:
            return forward(*request)
        except httpx.TransportError:
            forwards[:] = [each for each in forwards if each is not forward]
            return 502, b"Bad Gateway"

    return answer


def test_load_outlasts_the_death_of_the_cluster_manager_and_the_rest_still_search(own_services, archive, monkeypatch):
    monkeypatch.setenv("SAMEHAND_SHARDS", "2")
    pages, acknowledged = [made_up(number) for number in range(240)], []
    with ExitStack() as stack:
        nodes = stack.enter_context(three_nodes(own_services.folder / "servers" / "programs"))
        manager = httpx.get(f"{nodes['a'][0]}/_cat/cluster_manager?h=node", trust_env=False).text.strip()
        urls = [nodes[name][0] for name in sorted(nodes, key=lambda name: name != manager)]
        port = stack.enter_context(http_server(balancing([stack.enter_context(passing_on(url)) for url in urls])))
        store = stack.enter_context(closing(open_store(f"http://127.0.0.1:{port}/load", create=True)))
        shards = httpx.get(f"{urls[1]}/_cat/shards?format=json", trust_env=False).json()
        assert {shard["state"] for shard in shards} == {"STARTED"}
        assert 3 * sum(shard["prirep"] == "p" for shard in shards) == len(shards)

        def load(batch):
            store.put(store.model_id(), batch)
            store.update({id: {"group": "loaded"} for id in ids(batch)})
            acknowledged.extend(batch)

        with ThreadPoolExecutor(3) as threads:
            loads = [threads.submit(load, pages[start : start + 10]) for start in range(0, len(pages), 10)]
            wait_until(lambda: len(acknowledged) >= 50 or all(each.done() for each in loads))
            nodes[manager][1].kill()
            assert len(acknowledged) < len(pages) - 50
            assert [each.exception() for each in loads] == [None] * len(loads)
        assert [(page.id, page.group) for page in store.scan()] == [(id, "loaded") for id in ids(pages)]
        assert store.ids() == sorted(ids(pages))
        assert store.thumbnails(ids(pages)) == {each.page.id: each.thumbnail for each in pages}
        assert len(store.outlines(ids(pages))) == len(store.descriptions(store.model_id(), ids(pages))) == len(pages)
        for url in urls[1:]:
            own = httpx.get(f"{url}/load/_count?preference=_only_local", trust_env=False).json()
            assert own["count"] == len(pages)

        archive.copy_to(f"{urls[1]}/letters")
        query = archive.store.find(limit=1)[0].source
        with Archive(f"{urls[1]}/letters") as copy:
            for options in {"where": "file=generated-001..generated-006"}, {"method": "paper"}:
                (ours,), (theirs,) = (each.search(query, all=True, **options) for each in (copy, archive))
                assert ours["hits"] and ours["hits"] == to_the_last_digit(theirs["hits"])
