"""Download politely, and never from a private address that the user did not name."""

import getpass
import hashlib
import ipaddress
import os
import socket
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from importlib.metadata import version
from typing import IO, Any
from urllib.parse import urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
from filelock import FileLock, Timeout
from tenacity import RetryCallState, Retrying, retry_if_exception

from samehand.addresses import is_url
from samehand.sources import limits
from samehand.sources.links import ANY_SERVER, server_of
from samehand.sources.refusal import Refusal
from samehand.tls import trusting

CONNECTIONS = 4  # to one server, from all of this user's processes on this machine
TIMEOUT = httpx.Timeout(60, connect=10)  # an image server may think for long before its first byte
MIN_BYTES_A_SECOND = 10_000  # after the first minute
MAX_ATTEMPTS = 4
FIRST_PAUSE = 0.5  # seconds, doubling
MAX_RETRY_AFTER = 120
REST = 30  # seconds for which a server that failed every attempt is left alone
MAX_REDIRECTS = 10
TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
TRUSTED_SERVERS = "SAMEHAND_TRUSTED_SERVERS"
IN_MEMORY_BYTES = 32 * limits.MB

_resting: dict[str, tuple[float, str]] = {}  # server -> until when, and why


class Rejected(Refusal):
    """The server answered, with an error about this address."""

    def __init__(self, response: httpx.Response) -> None:
        hint = " Download it with your credentials, and use the file." if response.status_code in (401, 403) else ""
        super().__init__(f"the server answered {response.status_code} {response.reason_phrase}.{hint}")
        self.status = response.status_code
        self.retry_after = _retry_after(response.headers.get("Retry-After", ""))


def fetch(url: str, trusted: tuple[str, ...]) -> tuple[IO[bytes], str]:
    """The body, which the caller closes, and the address that gave it after any redirections."""
    for _ in range(MAX_REDIRECTS):
        try:
            server = server_of(url)
            if not is_url(url) or not server:
                raise ValueError
            answer = _with_retries(url, server, guarded=not _is_trusted(server, trusted))
        except (ValueError, httpx.InvalidURL):
            raise Refusal(f"{url} is not a valid http or https address.") from None
        if not isinstance(answer, str):
            return answer, url
        url = urljoin(url, answer)
    raise Refusal(f"the server redirects more than {MAX_REDIRECTS} times.")


def _is_trusted(server: str, trusted: tuple[str, ...]) -> bool:
    named = os.environ.get(TRUSTED_SERVERS, "").lower().replace(",", " ").split()
    return ANY_SERVER in trusted or server in trusted or server in (server_of(f"//{name}") for name in named)


def _with_retries(url: str, server: str, *, guarded: bool) -> IO[bytes] | str:
    if guarded:
        _check_name(url)
    until, reason = _resting.get(server, (0, ""))
    if time.monotonic() < until:
        raise Refusal(reason)
    retrying = Retrying(retry=retry_if_exception(_is_transient), wait=_pause, stop=_is_hopeless, reraise=True)
    try:
        with _connection_slot(server):  # held while pausing too, so that a busy server gets less from every process
            return retrying(_request, url, guarded=guarded)
    except Rejected as error:
        if not (error.status == 429 or (_is_transient(error) and error.retry_after)):
            raise  # about this image, for all that we know, so the server is not given a rest
        rest, reason = error.retry_after, f"{error} Try again later."
        if rest > MAX_RETRY_AFTER:
            reason = f"{error} It asks us to wait {rest / 60:.0f} minutes: try again then."
    except httpx.TransportError as error:
        if not _is_transient(error):
            raise Refusal(f"{server}'s certificate is not trusted. Name its authority in SSL_CERT_FILE.") from None
        if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            raise Refusal(f"the download from {server} broke off ({str(error) or 'timed out'}).") from None
        rest, reason = REST, f"{server} does not answer ({str(error) or 'timed out'}). Try again later."
    _resting[server] = time.monotonic() + rest, reason
    raise Refusal(reason)


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, Rejected):
        return error.status in TRANSIENT_STATUSES
    return isinstance(error, httpx.TransportError) and "CERTIFICATE_VERIFY_FAILED" not in str(error)


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return max(FIRST_PAUSE * 2.0 ** (state.attempt_number - 1), getattr(error, "retry_after", 0))


def _is_hopeless(state: RetryCallState) -> bool:
    """A time-out is slow to repeat, and status 500 is seldom transient: each is tried only twice."""
    error = state.outcome and state.outcome.exception()
    attempts = 2 if isinstance(error, httpx.TimeoutException) or getattr(error, "status", 0) == 500 else MAX_ATTEMPTS
    return state.attempt_number >= attempts or state.upcoming_sleep > MAX_RETRY_AFTER


def _request(url: str, *, guarded: bool) -> IO[bytes] | str:
    """The body, or where the server redirects to."""

    def check_peer(event: str, details: dict[str, Any]) -> None:
        # A name can resolve one way when it is checked and another when it is used. Nothing has been sent yet.
        if event == "connection.connect_tcp.complete":
            connection = details["return_value"]
            try:
                _check_address(connection.get_extra_info("server_addr")[0], url)
            except Refusal:
                connection.close()
                raise

    parts = urlsplit(url)
    proxied = bool({parts.scheme, "all"} & getproxies().keys()) and not proxy_bypass(parts.netloc)
    extensions = {"trace": check_peer} if guarded and not proxied else {}
    with _client(os.getpid(), guarded).stream("GET", url, extensions=extensions) as response:
        if response.has_redirect_location:
            return response.headers["Location"]
        if not response.is_success:
            raise Rejected(response)
        return _body(response)


def _body(response: httpx.Response) -> IO[bytes]:
    too_large = Refusal(f"the download is past the limit of {limits.MAX_DOWNLOADED_BYTES // limits.MB:,} MB.")
    if int(response.headers.get("Content-Length", 0)) > limits.MAX_DOWNLOADED_BYTES:
        raise too_large
    # Unpacked here, a megabyte at a time: httpx would unpack each block whole, to a thousand times its size.
    unpacker = zlib.decompressobj(wbits=31) if "gzip" in response.headers.get("Content-Encoding", "") else None
    body = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
    started = time.monotonic()
    try:
        for block in response.iter_raw():
            while block:
                body.write(unpacker.decompress(block, limits.MB) if unpacker else block)
                block = unpacker.unconsumed_tail if unpacker else b""
                if body.tell() > limits.MAX_DOWNLOADED_BYTES:
                    raise too_large
            if time.monotonic() - started > 60 + body.tell() / MIN_BYTES_A_SECOND:
                raise Refusal("the download is too slow. Try again later.")
        body.write(unpacker.flush() if unpacker else b"")
    except BaseException:
        body.close()
        raise
    body.seek(0)
    return body


@lru_cache(maxsize=2)
def _client(process: int, guarded: bool) -> httpx.Client:
    """One for each process; and a guarded request never reuses a connection that was opened without the guard."""
    headers = {"User-Agent": f"samehand/{version('samehand')}", "Accept-Encoding": "gzip"}
    return httpx.Client(headers=headers, timeout=TIMEOUT, verify=trusting())


def _check_name(url: str) -> None:
    try:
        addresses = socket.getaddrinfo(urlsplit(url).hostname, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return  # connecting says so; or a proxy, which alone can resolve it, applies its own rules
    for *_, address in addresses:
        _check_address(str(address[0]), url)


def _check_address(address: str, url: str) -> None:
    if not is_public(address):
        server = server_of(url)
        raise Refusal(
            f"{server} is a private address that you did not name. If it is yours, add it to {TRUSTED_SERVERS}."
        )


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(parsed, ipaddress.IPv6Address):
        translated = parsed in ipaddress.ip_network("64:ff9b::/96")  # NAT64
        parsed = ipaddress.IPv4Address(int(parsed) & 0xFFFFFFFF) if translated else parsed.ipv4_mapped or parsed
    return parsed.is_global and not parsed.is_multicast


def _retry_after(header: str) -> float:
    """Seconds to wait. The header gives them, or a date."""
    try:
        return (
            float(header) if header.isdigit() else (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError):
        return 0


@contextmanager
def _connection_slot(server: str) -> Iterator[None]:
    """Lock files, since ingest runs in a process for each core, and a lock dies with its process."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    folder = os.path.join(tempfile.gettempdir(), f"samehand-connections-{user}")
    os.makedirs(folder, mode=0o700, exist_ok=True)
    name = os.path.join(folder, hashlib.sha256(server.encode()).hexdigest()[:16])
    while True:
        for slot in range(CONNECTIONS):
            try:
                held = FileLock(f"{name}-{slot}").acquire(blocking=False)
            except Timeout:
                continue
            with held:
                yield
            return
        time.sleep(0.02)
