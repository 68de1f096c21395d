"""Generated handwriting from made-up writers, for the demo and for tests. No person wrote any of it."""

from samehand.generated.pages import generate_page, write_pages

__all__ = ["generate_page", "write_pages"]
