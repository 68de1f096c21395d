"""The web page, the HTTP API under it, and printable reports: thin layers over `Archive`."""
