"""From a grey scan to the outlines of its handwriting. Start at `tracing`."""
