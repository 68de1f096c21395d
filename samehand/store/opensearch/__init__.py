"""An archive in OpenSearch. It uses only requests that Elasticsearch 8 and 9 document too, and no plugin."""

from samehand.store.opensearch.store import OpenSearchStore

__all__ = ["OpenSearchStore"]
