"""Run the web application on a port."""

import socket
from contextlib import suppress
from pathlib import Path

import uvicorn

from samehand.addresses import is_url
from samehand.archive import Archive
from samehand.errors import SamehandError
from samehand.generated import generate_page
from samehand.web import decoding
from samehand.web.access import Access
from samehand.web.app import create_app
from samehand.web.site import Site

SHUTDOWN_TIMEOUT = 5  # seconds, for requests still running when it is told to stop


class Server:
    """It listens as soon as it is made, and answers once it is run. A missing archive is created, unless read-only."""

    def __init__(self, archive: Archive, access: Access, *, port: int, scans: str | Path | None = None) -> None:
        self._socket = _listen(access.host, port)
        try:
            archive.open(create=not access.read_only)
        except BaseException:
            self._socket.close()
            raise
        folder = Path(scans or Path("." if is_url(archive.location) else archive.location, "uploads")).resolve()
        self.site = Site(archive, access, folder)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(access.host, access.host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}/"
        self._server = uvicorn.Server(
            uvicorn.Config(
                create_app(self.site),
                log_level="warning",
                ws="none",
                server_header=False,
                timeout_graceful_shutdown=SHUTDOWN_TIMEOUT,
            )
        )

    def run(self) -> None:
        """Until `stop`, or a signal."""
        with self._socket, suppress(KeyboardInterrupt):
            self._warm_up()
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

    def _warm_up(self) -> None:
        """Load the model and the inner loops now, so that the first visitor does not wait for them."""
        decoding.start()
        with suppress(SamehandError):
            self.site.archive.search(generate_page(0, 0, lines=3), top=1, verify=not self.site.archive.broker)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SamehandError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port or --host."
        ) from error
    # Inherited by each connection. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening
