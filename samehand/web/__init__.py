"""The web page and the HTTP API under it: thin layers over `Archive`."""
