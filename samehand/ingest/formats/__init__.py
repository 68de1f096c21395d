"""Readers for what archives hold: images, PDF, ZIP, IIIF, METS, ALTO and PAGE. Reached through `ingest.sources`."""
