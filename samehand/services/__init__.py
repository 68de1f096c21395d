"""The servers around an archive: a local OpenSearch and Redis, a cluster's templates, and Dashboards."""
