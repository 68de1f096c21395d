"""The stores, and everything that ranks, filters and groups their pages."""
