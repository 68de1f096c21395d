# Roles for OpenSearch's security plugin, for an archive named `letters`. Put your archive's name in its place.
# The plugin counts _mget, _msearch, _bulk and index templates as actions on the cluster, and then checks each index.
_meta:
  type: roles
  config_version: 2

# Searches, reports, exports, and a read-only web page.
samehand_reader:
  cluster_permissions:
    - indices:data/read/mget
    - indices:data/read/msearch
  index_permissions:
    - index_patterns: [letters, letters.samehand.*]
      allowed_actions:
        - indices:data/read/*

# Also ingests, adapts, groups, names and removes. Both workers need it.
samehand_loader:
  cluster_permissions:
    - indices:data/read/mget
    - indices:data/read/msearch
    - indices:data/write/bulk
  index_permissions:
    - index_patterns: [letters, letters.samehand.*]
      allowed_actions:
        - indices:data/read/*
        - indices:data/write/*
        - indices:admin/*

# `samehand install`
samehand_installer:
  cluster_permissions:
    - indices:admin/index_template/get
    - indices:admin/index_template/put
    - cluster:admin/script/get
    - cluster:admin/script/put
