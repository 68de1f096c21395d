"""The HTTP API: one module of routes for each part of the page."""
