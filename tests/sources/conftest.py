import socket

import pytest

from samehand.generated import generate_page
from samehand.sources import fetching
from tests.sources.library import Library


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """The examples link to real libraries. No test may so much as look one up."""
    looked_up, resolve = [], socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            looked_up.append(host)
            raise socket.gaierror(host)
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setattr(fetching, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(fetching, "_resting", {})
    monkeypatch.setenv("no_proxy", "*")
    yield
    assert not looked_up


@pytest.fixture(scope="session")
def grey():
    page = generate_page(1, 1, lines=5)[:, :901].copy()
    page.flags.writeable = False
    return page


@pytest.fixture
def examples(shared):
    return shared / "formats"


@pytest.fixture
def library():
    server = Library()
    yield server
    server.close()


@pytest.fixture
def other_server():
    server = Library()
    yield server
    server.close()
