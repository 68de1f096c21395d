"""Index templates, Painless scripts, the search template and the Dashboards objects, as plain files."""

from pathlib import Path

FOLDER = Path(__file__).parent
