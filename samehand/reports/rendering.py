"""Fill the templates. Every value is escaped, so file names and catalogue text stay text."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from samehand.errors import UsageError
from samehand.saving import whole_file

templates = Environment(loader=PackageLoader("samehand.reports"), autoescape=True, trim_blocks=True)


def render_report(template: str, **values: Any) -> Iterator[str]:
    """Piece by piece, so that a long report's pictures are never all in memory."""
    made = f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC"
    return templates.get_template(template).generate(version=version("samehand"), made=made, **values)


def check_report_path(path: str | os.PathLike[str]) -> None:
    """Before the work is done. `--report scan.jpg`, with the report's name forgotten, must not destroy the scan."""
    path = Path(path)
    if not path.parent.is_dir() or path.is_dir():
        raise UsageError(f"{path}: a report cannot be written there. Name a file in a folder that exists.")
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path}: this file exists and is not HTML. Give the report a name that ends in .html.")


def save_report(path: str | os.PathLike[str], parts: Iterable[str]) -> None:
    check_report_path(path)
    with whole_file(path) as file:
        file.writelines(parts)
