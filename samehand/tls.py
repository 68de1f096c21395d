"""Whom a TLS connection trusts, and what it shows of itself. Certificates are always verified."""

import os
import ssl

from samehand.errors import UsageError

# Python 3.13 turned this on. It refuses a CA whose certificate has no key-usage extension, such as the one that
# Elasticsearch 8 makes for itself, and which browsers, curl and Java accept. Chains, dates and names are still checked.
PEDANTIC = ssl.VERIFY_X509_STRICT


def named_file(variable: str) -> str | None:
    path = os.environ.get(variable) or None
    if path and not os.access(path, os.R_OK):
        raise UsageError(f"{path}: {variable} names a file that cannot be read. Give a PEM file.")
    return path


def trusting(authorities: str | None = None) -> ssl.SSLContext:
    """The certificates in that file or folder, or else the system's."""
    kind = "capath" if authorities and os.path.isdir(authorities) else "cafile"
    try:
        context = ssl.create_default_context(**{kind: authorities})  # type: ignore[arg-type]
    except OSError:
        raise UsageError(f"{authorities}: no certificate could be read from it. Give the CA's PEM file.") from None
    context.verify_flags &= ~PEDANTIC
    return context


def cluster_context(usual_authorities: str | None = None) -> ssl.SSLContext:
    """For a cluster or its Dashboards: with the private CA and the client certificate, if there are any."""
    context = trusting(named_file("SAMEHAND_CA_FILE") or usual_authorities)
    if certificate := named_file("SAMEHAND_CLIENT_CERT"):
        try:
            context.load_cert_chain(certificate, named_file("SAMEHAND_CLIENT_KEY"), password="")
        except ssl.SSLError:
            raise UsageError(
                f"{certificate}: the client certificate and its key could not be read. Give them as PEM without a "
                "passphrase, both in SAMEHAND_CLIENT_CERT or the key in SAMEHAND_CLIENT_KEY."
            ) from None
    return context


def advice(error: str) -> str:
    """What to do about a handshake that failed with this message from OpenSSL."""
    if "alert" in error or "EOF" in error:
        return "If the server wants a client certificate, give one that it trusts in SAMEHAND_CLIENT_CERT."
    if "mismatch" in error:
        return "Its certificate is for another name: use that name in the address."
    if "has expired" in error or "not yet valid" in error:
        return "Have the certificate renewed, or set this machine's clock."
    if "CERTIFICATE_VERIFY_FAILED" not in error:
        return "For a server without TLS, use http://."
    if authority := os.environ.get("SAMEHAND_CA_FILE"):
        return f"SAMEHAND_CA_FILE is {authority}, which does not vouch for this server. Give the CA that signed for it."
    return "For a private CA, set SAMEHAND_CA_FILE to its certificate."
