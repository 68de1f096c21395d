"""The embedded store: a folder with one SQLite database, and flat files of what a first pass reads."""

from samehand.store.embedded.store import EmbeddedStore

__all__ = ["EmbeddedStore"]
