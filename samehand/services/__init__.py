"""OpenSearch and Redis on this machine, without Docker: installed from conda-forge and run on loopback."""
