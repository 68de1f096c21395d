"""Where an archive is kept: one interface, on a folder or on OpenSearch. Start at `interface`."""
