"""Answering a query: ranking pages, naming a writer, comparing samples."""
