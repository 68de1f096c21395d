"""Manners towards a library's server, and what a remote document may not make us do. Only mocks are ever asked."""

import gzip
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import httpx
import pytest

from samehand.errors import InputError
from samehand.sources import fetching, limits
from samehand.sources.reading import list_pages, open_query, read_page
from tests.sources.library import manifest
from tests.sources.pages import encoded, failure, only_scan, outcomes
from tests.sources.test_images import pdf_of


@pytest.fixture
def png(grey):
    return encoded(grey[:60, :80])


def in_turn(*answers):
    remaining = list(answers)
    return lambda: remaining.pop(0) if len(remaining) > 1 else remaining[0]


@pytest.mark.parametrize("header", [lambda: "30", lambda: formatdate(time.time() + 31, usegmt=True)])
def test_retry_after_is_waited_for(header, library, png, monkeypatch):
    pauses = []
    monkeypatch.setattr(fetching.time, "sleep", pauses.append)
    url = library.put("/a", in_turn((429, {"Retry-After": header()}, b""), (503, {}, b""), (200, {}, png)))
    assert only_scan(url).width == 80
    assert 28 < max(pauses) <= 31


def test_server_that_asks_for_an_hour_is_left_alone(library):
    images = [library.put(f"/{n}.png", lambda: (503, {"Retry-After": 3600}, b"")) for n in range(3)]
    reasons = [reason for _, reason in outcomes(library.put("/manifest", manifest(*images)))]
    assert ["60 minutes" in reason for reason in reasons] == [True] * 3
    assert library.requests == ["/manifest", "/0.png"]


def test_one_broken_image_does_not_fail_its_neighbours(library, png):
    images = library.put("/0.png", lambda: (502, {}, b"")), library.put("/1.png", png)
    (_, broken), (_, good) = outcomes(library.put("/manifest", manifest(*images)))
    assert "502" in broken and good.width == 80


def test_download_that_breaks_off_is_tried_again(library, png):
    cut = 200, {"Content-Length": len(png), "Connection": "close"}, png[:99]
    assert only_scan(library.put("/a", in_turn(cut, (200, {}, png)))).width == 80
    assert "broke off" in failure(library.put("/b", in_turn(cut)))


def test_silent_and_closed_servers_are_given_up_on(library, monkeypatch):
    client = httpx.Client(timeout=0.05)
    monkeypatch.setattr(fetching, "_client", lambda process, guarded: client)
    library.delay = 2
    assert "timed out" in failure(f"{library.url}/a")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "does not answer" in failure(f"http://127.0.0.1:{closed.getsockname()[1]}/a")


def test_few_connections_are_open_at_once(library, png):
    pages = list(list_pages([library.put("/manifest", manifest(*[library.put("/a.png", png)] * 12))]))
    library.delay = 0.05
    with ThreadPoolExecutor(12) as threads:
        assert len(list(threads.map(read_page, pages))) == 12
    assert library.most_at_once <= fetching.CONNECTIONS


def test_remote_pdf_is_not_downloaded_for_each_page(library, grey):
    assert len(list(open_query(library.put("/book", pdf_of(*[grey[:50]] * 6))))) == 6
    assert len(library.requests) == 2  # to count its pages, and to read them


def test_downloads_are_limited_whether_declared_or_packed(library, png, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOWNLOADED_BYTES", 2 * limits.MB)
    packed = {"Content-Encoding": "gzip"}
    assert only_scan(library.put("/a", in_turn((200, packed, gzip.compress(png + bytes(limits.MB)))))).width == 80
    assert "past the limit" in failure(library.put("/b", in_turn((200, {"Content-Length": 10**12}, b""))))
    assert "past the limit" in failure(library.put("/c", in_turn((200, packed, gzip.compress(bytes(9 * limits.MB))))))


def test_redirects_are_followed_but_not_for_ever(library, png):
    library.put("/moved/1.png", png)
    library.put("/moved/manifest", manifest("1.png"))
    assert only_scan(library.put("/a", in_turn((302, {"Location": "moved/manifest"}, b"")))).width == 80
    assert "redirects more than" in failure(library.put("/b", in_turn((302, {"Location": "/b"}, b""))))


@pytest.mark.parametrize("address", ["http://", "http://127.0.0.1:port/a", "http://[/a"])
def test_malformed_address_is_named(address):
    assert "not a valid" in failure(address)


def test_password_in_an_address_is_neither_used_nor_repeated(library):
    [(source, reason)] = outcomes(library.url.replace("//", "//ann:secret@") + "/a")
    assert (source, "secret" in reason, library.requests) == (f"{library.url}/a", False, [])


def test_remote_document_reads_no_local_file(library, png, tmp_path):
    (tmp_path / "own.png").write_bytes(png)
    own = (tmp_path / "own.png").as_uri()
    assert "only to http" in failure(library.put("/a", manifest(own)))
    assert "404" in failure(library.put("/b", manifest(str(tmp_path / "own.png"))))
    assert "only to http" in failure(library.put("/c", {"type": "Collection", "items": [{"id": own}]}))
    assert "not a valid" in failure(library.put("/d", in_turn((302, {"Location": own}, b""))))


def test_remote_document_reaches_no_private_server_but_those_named(library, other_server, png, grey, monkeypatch):
    private = other_server.put("/own.png", png)
    ways = [
        library.put("/image", manifest(private)),
        library.put("/service", manifest(other_server.put_image("/own", grey))),
        library.put("/member", {"type": "Collection", "items": [{"id": private}]}),
        library.put("/part", {"type": "Collection", "first": private}),
        library.put("/redirect", in_turn((302, {"Location": private}, b""))),
    ]
    assert ["private address" in failure(way) for way in ways] == [True] * 5
    assert not other_server.requests
    monkeypatch.setenv("SAMEHAND_TRUSTED_SERVERS", other_server.url.removeprefix("http://"))
    assert only_scan(ways[0]).width == 80


def test_name_that_turns_private_after_it_was_checked_is_sent_nothing(library, other_server, png, monkeypatch):
    monkeypatch.setattr(fetching, "_check_name", lambda url: None)
    monkeypatch.setattr(fetching, "getproxies", dict)
    assert "private address" in failure(library.put("/manifest", manifest(other_server.put("/own.png", png))))
    assert not other_server.requests


def test_visitors_address_reaches_nothing_private(library, png, tmp_path):
    (tmp_path / "own.png").write_bytes(png)
    for address in (library.put("/own.png", png), str(tmp_path / "own.png")):
        with pytest.raises(InputError, match=r"private address|not an http"):
            list(open_query(address, named=False))
    assert not library.requests


def test_addresses_are_classed_without_being_asked():
    private = [
        "127.0.0.1",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
    ]
    private += ["::1", "fe80::1%eth0", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1"]
    assert not any(map(fetching.is_public, private))
    assert all(map(fetching.is_public, ["93.184.215.14", "2606:2800::1", "64:ff9b::5db8:d70e"]))


def test_slow_download_keeps_no_other_pdf_waiting(library, grey, tmp_path):
    (tmp_path / "book.pdf").write_bytes(book := pdf_of(grey[:50], grey[:50]))
    remote = list(list_pages([library.put("/slow", book)]))
    asked, go_on = threading.Event(), threading.Event()
    library.put("/slow", lambda: (asked.set(), go_on.wait(30), (200, {}, book))[-1])
    with ThreadPoolExecutor(2) as threads:
        slow = [threads.submit(read_page, page) for page in remote]
        asked.wait(30)
        assert len(list(open_query(tmp_path / "book.pdf"))) == 2
        assert not any(each.done() for each in slow)
        go_on.set()
    assert [each.result().part for each in slow] == [1, 2]
    assert len(library.requests) == 2
