#!/bin/bash
# Besides admin, the image defines users whose passwords are their names. Take them out, then start as usual.
set -euo pipefail

users=config/opensearch-security/internal_users.yml
kept=$(awk '/^[^ #]/ { keep = /^(---|_meta:|admin:)/ } keep' "$users")
printf '%s\n' "$kept" > "$users"
exec ./opensearch-docker-entrypoint.sh "$@"
