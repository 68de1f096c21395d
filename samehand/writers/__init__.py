"""Sorting an archive's pages into writers, and what people decide about them."""
