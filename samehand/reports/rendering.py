"""Fill the templates. Every value is escaped, so file names and catalogue text stay text."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader

from samehand.records import Output
from samehand.saving import REPORT, whole_file

templates = Environment(loader=PackageLoader("samehand.reports"), autoescape=True, trim_blocks=True)


def render_report(template: str, **values: Any) -> Iterator[str]:
    """Piece by piece, so that a long report's pictures are never all in memory."""
    made = f"{datetime.now(UTC):%Y-%m-%d at %H:%M} UTC"
    return templates.get_template(template).generate(version=version("samehand"), made=made, **values)


def save_report(output: Output, parts: Iterable[str]) -> None:
    with whole_file(output, REPORT) as file:
        file.writelines(parts)
