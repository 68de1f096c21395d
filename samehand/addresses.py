"""Addresses of clusters, archives and brokers, and the credentials that go with them."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from samehand.errors import UsageError

# No dot: it parts the archive's name from the rest of an index name.
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")

# With any of these set, a request proves who sends it.
CREDENTIALS = ("SAMEHAND_PASSWORD", "SAMEHAND_API_KEY", "SAMEHAND_AWS_REGION", "SAMEHAND_CLIENT_CERT")

# By server. A store's location holds no credentials, and must still open it again.
_typed_logins: dict[str, tuple[str, str]] = {}


def is_url(location: str) -> bool:
    return location[:8].lower().startswith(("http://", "https://"))


def without_credentials(url: str) -> str:
    """Safe to print, even if the password has a character in it that should have been escaped."""
    return re.sub(r"^([a-zA-Z+]+://)?.*@", r"\1", url, flags=re.DOTALL)


@dataclass(frozen=True)
class Server:
    url: str  # without credentials or a final slash

    @classmethod
    def parse(cls, url: str) -> "Server":
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or "@" in parts.path or parts.query or parts.fragment:
            raise UsageError(
                f"{without_credentials(url)}: this is not an address such as https://host:9200. "
                "Give a user name and password in SAMEHAND_USER and SAMEHAND_PASSWORD."
            )
        server = cls(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}")
        if parts.username:
            _typed_logins[server.url] = unquote(parts.username), unquote(parts.password or "")
        return server

    def login(self) -> tuple[str, str] | None:
        """The user name and password: those typed in this server's address, or else the environment's."""
        if self.url in _typed_logins:
            return _typed_logins[self.url]
        if user := os.environ.get("SAMEHAND_USER", ""):
            return user, os.environ.get("SAMEHAND_PASSWORD", "")
        return None

    def authorization(self) -> dict[str, str]:
        """The header for that login, or else for an Elastic API key."""
        if login := self.login():
            return {"authorization": f"Basic {b64encode(':'.join(login).encode()).decode()}"}
        key = os.environ.get("SAMEHAND_API_KEY", "").strip()
        if not re.fullmatch(r"[\w+/=-]*", key, re.ASCII):
            raise UsageError("SAMEHAND_API_KEY is not an API key in its `encoded` form, which is base64.")
        return {"authorization": f"ApiKey {key}"} if key else {}


def parse_location(location: str) -> tuple[Server, str]:
    """The server and the archive's name, from `http(s)://host:port/name`."""
    server, _, name = location.rstrip("/").rpartition("/")
    if server.endswith("/") or not NAME.fullmatch(name):
        raise UsageError(
            f"{without_credentials(location)}: the address must end in the archive's name, as in "
            "http://127.0.0.1:9200/letters. Use small letters, digits, - and _."
        )
    return Server.parse(server), name
