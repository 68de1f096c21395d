"""Ways to sign in other than a password, and private authorities, against a mock that has no archive."""

import hashlib
import hmac
import re
import ssl
from datetime import UTC, datetime, timedelta
from functools import reduce
from urllib.parse import quote

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from samehand import addresses
from samehand.addresses import Server
from samehand.errors import SamehandError
from samehand.services.dashboards import import_objects
from samehand.store.opensearch.connection import Connection
from tests.gateway import http_server


@pytest.fixture(autouse=True)
def _no_login(monkeypatch):
    monkeypatch.setattr(addresses, "_typed_logins", {})
    monkeypatch.delenv("SAMEHAND_USER", raising=False)


def requests_seen(context=None, *, dashboards=True):
    """Of one to the cluster, and one to its Dashboards."""
    seen = []
    with http_server(lambda *request: seen.append(request) or (200, {"success": True}), context) as port:
        server = Server.parse(f"http{'s' if context else ''}://127.0.0.1:{port}")
        connection = Connection(server)
        try:
            connection.request("PUT", "letters/_doc/lease%2Frefit", {"a": 1}, op_type="create")
        finally:
            connection.close()
        if dashboards:
            import_objects(server, [], "global")
    return seen


def serving_as(authority, name="127.0.0.1"):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    return context


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """Its certificate has no key-usage extension, and Python is as strict about that as it is from 3.13 on."""
    key, name, now = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=CA"), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "ca.pem").write_bytes(certificate.public_bytes(pem))
    monkeypatch.setenv("SAMEHAND_CA_FILE", str(tmp_path / "ca.pem"))
    usual = ssl.create_default_context

    def strict(*arguments, **named):
        context = usual(*arguments, **named)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    return trustme.CA.from_pem(certificate.public_bytes(pem), secret)


def test_private_authority_is_trusted_and_a_refusal_gives_its_true_cause(authority):
    assert len(requests_seen(serving_as(authority))) == 2
    with pytest.raises(SamehandError, match=r"ca\.pem, which does not vouch"):
        requests_seen(serving_as(trustme.CA()))
    with pytest.raises(SamehandError, match="for another name"):
        requests_seen(serving_as(authority, "other.invalid"))


def test_client_certificate(authority, tmp_path, monkeypatch):
    context, ours = serving_as(authority), authority.issue_cert("loader")
    context.verify_mode, context.maximum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_2
    authority.configure_trust(context)
    with pytest.raises(SamehandError, match="SAMEHAND_CLIENT_CERT"):
        requests_seen(context)
    ours.cert_chain_pems[0].write_to_path(tmp_path / "ours.pem")
    ours.private_key_pem.write_to_path(tmp_path / "ours.key")
    monkeypatch.setenv("SAMEHAND_CLIENT_CERT", str(tmp_path / "ours.pem"))
    with pytest.raises(SamehandError, match="SAMEHAND_CLIENT_KEY"):
        requests_seen(context)
    monkeypatch.setenv("SAMEHAND_CLIENT_KEY", str(tmp_path / "ours.key"))
    assert len(requests_seen(context)) == 2


def test_api_key(monkeypatch):
    monkeypatch.setenv("SAMEHAND_API_KEY", "aWQ6aHVzaA==\n")
    assert [headers["authorization"] for _, _, headers, _ in requests_seen()] == ["ApiKey aWQ6aHVzaA=="] * 2
    monkeypatch.setenv("SAMEHAND_API_KEY", "id:hush")
    with pytest.raises(SamehandError, match="encoded") as refusal:
        requests_seen()
    assert "hush" not in str(refusal.value)


def test_amazon_signature_is_the_one_that_its_documentation_describes(monkeypatch, tmp_path):
    settings = {"EC2_METADATA_DISABLED": "true", "ACCESS_KEY_ID": "AKIDEXAMPLE", "SECRET_ACCESS_KEY": "hush"}
    for name, value in (
        settings | dict.fromkeys(["CONFIG_FILE", "SHARED_CREDENTIALS_FILE"], tmp_path / "none")
    ).items():
        monkeypatch.setenv(f"AWS_{name}", str(value))
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    monkeypatch.setenv("SAMEHAND_AWS_REGION", "eu-west-1")
    ((method, target, headers, body),) = requests_seen(dashboards=False)
    form = (
        r"AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/(\d{8}/eu-west-1/es/aws4_request), SignedHeaders=(.*), Signature=(.*)"
    )
    scope, signed, signature = re.fullmatch(form, headers["authorization"]).groups()
    path, query = target.split("?")
    lines = [f"{name}:{headers[name]}" for name in signed.split(";")]
    request = "\n".join([method, quote(path), query, *lines, "", signed, hashlib.sha256(body).hexdigest()])
    text = "\n".join(["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hashlib.sha256(request.encode()).hexdigest()])
    expected = reduce(
        lambda key, part: hmac.digest(key, part.encode(), "sha256"), [*scope.split("/"), text], b"AWS4hush"
    )
    assert "host" in signed and signature == expected.hex()
