import json
import os
import socket

import httpx
import psutil
import pytest
import redis

from samehand.errors import SamehandError
from samehand.services import account
from samehand.services.local import LocalServices
from tests.platforms import posix_only

pytestmark = posix_only


def test_up_again_gives_the_same_urls_and_both_answer(own_services, samehand):
    (urls,) = samehand("services", "up", "--dir", own_services.folder, "--json").records
    assert urls == own_services.up()
    assert httpx.get(urls["opensearch"], trust_env=False).json()["version"]["distribution"] == "opensearch"
    assert redis.Redis.from_url(urls["broker"]).ping()


@pytest.mark.parametrize("name", ["opensearch", "broker"])
def test_servers_listen_on_loopback_only_and_not_as_root(own_services, name):
    process = psutil.Process(json.loads((own_services.folder / "services.json").read_text())[name]["pid"])
    assert process.uids().effective != 0
    listening = {each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}


def test_port_in_use_is_named_and_data_survives_a_restart(own_services):
    urls = own_services.up()
    redis.Redis.from_url(urls["broker"]).set("kept", "yes", ex=60)
    assert own_services.down(["broker"]) == ["broker"]
    try:
        with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SamehandError, match="cannot listen on"):
            own_services.up(ports={"broker": taken.getsockname()[1]})
    finally:
        assert own_services.up() == urls
    assert redis.Redis.from_url(urls["broker"]).get("kept") == b"yes"


def test_down_leaves_alone_a_process_that_has_only_the_same_id(tmp_path, samehand):
    (tmp_path / "services.json").write_text(json.dumps({"broker": {"pid": os.getpid(), "started": -5, "port": 1}}))
    assert LocalServices(tmp_path).down() == []
    ran = samehand("services", "down", "--dir", tmp_path / "never-used")
    assert ran.status == 0 and "Nothing runs" in ran.err


def test_roots_private_folder_stays_private(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(account, "ROOTS_FOLDER", tmp_path / "var")
    (private := tmp_path / "private").mkdir(mode=0o700)
    servers = account.servers_folder(private)
    assert servers.parent == tmp_path / "var"
    assert account.servers_folder(private) == servers
    assert private.stat().st_mode & 0o777 == 0o700
