"""Who may ask the server for what. Every request passes through `Guard` before it is read."""

import hashlib
import hmac
import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samehand.errors import UsageError

MB = 2**20
SHORTEST_TOKEN = 16
LARGEST_JSON = MB
FORM_OVERHEAD = MB  # the boundaries and names round uploaded files

# Open to anyone who passes the Host check: they tell nothing about the archive.
OPEN_PATHS = ("/", "/api/health")
OPEN_PREFIX = "/static/"
# Their files go to disk as they arrive. Any other request's body is held in memory.
UPLOAD_PATHS = tuple(
    f"/api/{name}" for name in ("queries", "search", "identify", "verify", "ingest", "catalogue", "catalogue/preview")
)

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"  # the address that the server listens on
    token: str | None = None
    names: tuple[str, ...] = ()  # further host names by which visitors reach it
    read_only: bool = False
    largest_upload: int = 512 * MB

    def __post_init__(self) -> None:
        make_one = "Set SAMEHAND_TOKEN to a long secret, such as the output of `openssl rand -hex 16`."
        if self.token is not None and len(self.token) < SHORTEST_TOKEN:
            raise UsageError(f"The token is shorter than {SHORTEST_TOKEN} characters. {make_one}")
        if self.token is None and not is_loopback(self.host):
            raise UsageError(f"Listening on {self.host} lets other machines in, which needs a token. {make_one}")
        if self.token is None and self.names and not self.read_only:
            raise UsageError(f"--allow-host lets other machines in, which needs a token or --read-only. {make_one}")

    def knows_host(self, header: str) -> bool:
        """A foreign name may be another site's, pointed at this machine. A bare address cannot be."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        if is_loopback(name) or name in (known.lower() for known in self.names):
            return True
        if is_loopback(self.host):
            return False
        return _address(name) is not None or name in (self.host.lower(), socket.gethostname().lower())

    def is_token(self, offered: str) -> bool:
        return self.token is not None and _same(offered, self.token)

    def cookie(self) -> tuple[str, str]:
        """Name and value. Cookies are shared by a host's ports, so each token has a name of its own."""
        digest = hmac.new((self.token or "").encode(), b"samehand session", hashlib.sha256).hexdigest()
        return f"samehand-{digest[:6]}", digest[6:]

    def admits(self, request: Request) -> bool:
        name, value = self.cookie()
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        by_header = scheme.lower() == "bearer" and self.is_token(offered)
        return self.token is None or by_header or _same(request.cookies.get(name, ""), value)


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def is_cross_site(request: Request) -> bool:
    """Browsers say where a request comes from. Other clients say nothing, and no other site can drive them."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != request.headers.get("host", "").lower()


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        is_form = scope["path"] in UPLOAD_PATHS and request.headers.get("content-type", "").startswith("multipart/")
        limit = self.access.largest_upload if is_form else LARGEST_JSON
        too_large = HTTPException(413, f"The upload is larger than the {limit // MB} MB that this server takes.")
        room = limit + FORM_OVERHEAD * is_form

        async def receive_within_limit() -> Message:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room < 0:
                raise too_large
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in {**HEADERS, "Cache-Control": "private, no-cache"}.items():
                    headers.setdefault(name, value)
            await send(message)

        length = request.headers.get("content-length", "")
        refusal = self._refusal(request) or (too_large if length.isdecimal() and int(length) > room else None)
        answer = JSONResponse({"error": refusal.detail}, refusal.status_code, refusal.headers) if refusal else self.app
        await answer(scope, receive_within_limit, send_with_headers)

    def _refusal(self, request: Request) -> HTTPException | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not self.access.knows_host(host):
            return HTTPException(400, f"This server does not answer to the name {host!r}. See --allow-host.")
        if request.method not in ("GET", "HEAD") and is_cross_site(request):
            return HTTPException(403, "A page of another site may not send anything to this server.")
        signing_in = request.method == "POST" and path == "/api/session"
        if path in OPEN_PATHS or path.startswith(OPEN_PREFIX) or signing_in or self.access.admits(request):
            return None
        advice = "This server needs its token: send `Authorization: Bearer TOKEN`."
        return HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
