"""A secured front for the tests' real OpenSearch, whose build has no security plugin: TLS, passwords and rights."""

import json
import re
import ssl
from base64 import b64encode
from contextlib import contextmanager
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import httpx
import trustme
import yaml

from samehand.mappings import FOLDER

# With characters that a URL must escape and that Latin-1 lacks.
PASSWORD = "s3cr@t/ż:word"
ROLES = yaml.safe_load((FOLDER / "roles.yml").read_text())
# The security plugin's name for each request, from its documentation. Those of the first list are the cluster's.
CLUSTER_ACTIONS = {
    "* /_bulk": "indices:data/write/bulk",
    "* /*/_doc/*": "indices:data/write/bulk",
    "* */_mget": "indices:data/read/mget",
    "* */_msearch": "indices:data/read/msearch",
    "GET /_index_template/*": "indices:admin/index_template/get",
    "PUT /_index_template/*": "indices:admin/index_template/put",
    "GET /_scripts/*": "cluster:admin/script/get",
    "PUT /_scripts/*": "cluster:admin/script/put",
}
INDEX_ACTIONS = {
    "* /_bulk": "indices:data/write/bulk[s]",
    "* /*/_doc/*": "indices:data/write/bulk[s]",
    "* /*/_mget": "indices:data/read/mget[shard]",
    "* /*/_*search": "indices:data/read/search",
    "GET /*/_mapping": "indices:admin/mappings/get",
    "PUT /*/_mapping": "indices:admin/mapping/put",
    "PUT /*/_settings": "indices:admin/settings/update",
    "PUT /*/_block/write": "indices:admin/block/add",
    "POST /*/_refresh": "indices:admin/refresh",
    "POST /_aliases": "indices:admin/aliases",
    "PUT /[!_]*.?": "indices:admin/create",
    "DELETE /[!_]*.?": "indices:admin/delete",
}


def may(user, method, path):
    """By the shipped role of that name. A request that is not known here is refused."""
    if user == "admin":
        return True
    role, path = ROLES[f"samehand_{user}"], path.partition("?")[0]
    index = re.sub(r"^[^._][^.]*", "letters", path.split("/")[1])
    on_indices = [
        action
        for grant in role.get("index_permissions", [])
        if index.startswith("_") or any(fnmatch(index, pattern) for pattern in grant["index_patterns"])
        for action in grant["allowed_actions"]
    ]
    granted = [
        any(fnmatch(action, pattern) for pattern in held)
        for actions, held in [(CLUSTER_ACTIONS, role["cluster_permissions"]), (INDEX_ACTIONS, on_indices)]
        for request, action in actions.items()
        if fnmatch(f"{method} {path}", request)
    ]
    return bool(granted) and all(granted)


@contextmanager
def http_server(answer, context=None):
    """Serves `answer(method, path, headers, body) -> (status, body)` on a free port, which it gives."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, reply = answer(self.command, self.path, self.headers, body)
            reply = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        do_POST = do_PUT = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def passing_on(opensearch):
    """An `answer` that asks OpenSearch."""
    with httpx.Client(base_url=opensearch, timeout=120, trust_env=False) as client:

        def forward(method, path, headers, body):
            reply = client.request(method, path, content=body, headers={"content-type": headers["content-type"]})
            return reply.status_code, reply.content

        yield forward


@contextmanager
def secured(opensearch, ca_file):
    """Its https address. The users are admin, and one for each shipped role."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    users = {
        f"Basic {b64encode(f'{user}:{PASSWORD}'.encode()).decode()}": user
        for user in ("admin", "installer", "loader", "reader")
    }

    def answer(method, path, headers, body):
        if not (user := users.get(headers["authorization"])):
            return 401, b"Unauthorized"
        if not may(user, method, path):
            reason = f"no permissions for [{method} {path.split('?')[0]}] and User [name={user}]"
            return 403, {"error": {"type": "security_exception", "reason": reason}, "status": 403}
        return forward(method, path, headers, body)

    with passing_on(opensearch) as forward, http_server(answer, context) as port:
        yield f"https://127.0.0.1:{port}"
