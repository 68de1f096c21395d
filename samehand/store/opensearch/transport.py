"""opensearch-py's HTTP connection to a cluster, with whichever credentials were given."""

import os
from typing import Any
from urllib.parse import urlsplit

from opensearchpy import Urllib3AWSV4SignerAuth, Urllib3HttpConnection

from samehand.addresses import Server
from samehand.errors import UsageError
from samehand.tls import cluster_context

REQUEST_TIMEOUT = 300


def open_transport(server: Server) -> Urllib3HttpConnection:
    parts, headers, region = urlsplit(server.url), server.authorization(), os.environ.get("SAMEHAND_AWS_REGION")
    is_secure = parts.scheme == "https"
    return Urllib3HttpConnection(
        host=parts.hostname or "",
        port=parts.port or (443 if is_secure else 80),
        url_prefix=parts.path,
        use_ssl=is_secure,
        ssl_context=cluster_context(Urllib3HttpConnection.default_ca_certs()) if is_secure else None,
        headers=headers,
        http_auth=_signer(region) if region and not headers else None,
        timeout=REQUEST_TIMEOUT,
        pool_maxsize=32,
    )


def _signer(region: str) -> Any:
    """Amazon's Signature Version 4, with credentials from wherever Amazon's own tools would take them."""
    try:
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session
    except ImportError:
        raise UsageError("SAMEHAND_AWS_REGION needs botocore. Install samehand with its `aws` extra.") from None
    try:
        return Urllib3AWSV4SignerAuth(Session().get_credentials(), region)
    except (BotoCoreError, ValueError) as error:
        raise UsageError(
            f"SAMEHAND_AWS_REGION is set, but no AWS credentials were found ({error}). "
            "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from None
