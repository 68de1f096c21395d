"""What can be checked of the Docker files without an engine."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from samehand.cli.main import parse
from samehand.services.programs import OPENSEARCH_VERSION
from tests.platforms import posix_only

ROOT = Path(__file__).resolve().parents[1]
TEXT = (ROOT / "docker-compose.yml").read_text()
SERVICES = yaml.safe_load(TEXT)["services"]


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_service_is_pinned_unprivileged_and_on_loopback(service):
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert "healthcheck" in service or service["restart"] != "unless-stopped"
    if "image" in service:
        assert re.search(r":\d+\.\d+\.\d+$", service["image"]) and service["user"] not in ("0", "root")
    else:
        assert re.search(r"^USER samehand$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
        if "command" in service:
            assert parse(service["command"]).command == service["command"][0]


def test_no_secret_has_a_default_and_opensearch_is_the_version_tested():
    secrets = re.findall(r"\$\{\w*(?:PASSWORD|TOKEN)(..)", TEXT)
    assert secrets and set(secrets) == {":?"}
    assert f":{OPENSEARCH_VERSION}." in SERVICES["opensearch"]["image"]


def test_image_is_built_with_every_licence_file():
    licences = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["license-files"]
    copied = " ".join(re.findall(r"^COPY .*", (ROOT / "Dockerfile").read_text(), re.MULTILINE)).split()
    allowed = (ROOT / ".dockerignore").read_text().split()
    assert "NOTICE" in licences and all(name in copied and f"!{name}" in allowed for name in licences)


@posix_only
def test_start_script_keeps_only_the_administrator(tmp_path):
    users = tmp_path / "config" / "opensearch-security" / "internal_users.yml"
    users.parent.mkdir(parents=True)
    users.write_text("---\n# Users\n_meta:\n  v: 2\n\nreadall:\n  hash: b\n\nadmin:\n  hash: a\nadmins:\n  hash: c\n")
    (tmp_path / "opensearch-docker-entrypoint.sh").write_text('#!/bin/sh\necho "started $1"\n')
    os.chmod(tmp_path / "opensearch-docker-entrypoint.sh", 0o755)
    command = ["bash", ROOT / "docker" / "start-opensearch.sh", "opensearch"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout == "started opensearch\n"
    assert yaml.safe_load(users.read_text()) == {"_meta": {"v": 2}, "admin": {"hash": "a"}}
