# samehand on one host. Put the three secrets and the folder of scans in a file named .env: see docs/docker.md.
name: samehand

x-samehand: &samehand
  build: .
  init: true
  restart: unless-stopped
  environment:
    SAMEHAND_ARCHIVE: http://opensearch:9200/${ARCHIVE_NAME:-letters}
    SAMEHAND_BROKER: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    SAMEHAND_USER: admin
    SAMEHAND_PASSWORD: ${OPENSEARCH_PASSWORD:?set it in .env}
    SAMEHAND_TOKEN: ${SAMEHAND_TOKEN:?set it in .env}
  volumes:
    - ${SCANS:?set it in .env, to the folder of scans}:/scans:ro
    - uploads:/uploads
  depends_on:
    opensearch: {condition: service_healthy}
    redis: {condition: service_healthy}

x-probing: &probing
  interval: 15s
  timeout: 10s
  retries: 5
  start_period: 3m

services:
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    user: "1000"
    restart: unless-stopped
    entrypoint: [bash, /start-opensearch.sh]
    command: [opensearch]
    environment:
      discovery.type: single-node
      # The image's certificates are public, so nothing may be reachable with them.
      plugins.security.ssl.http.enabled: "false"
      transport.host: 127.0.0.1
      OPENSEARCH_INITIAL_ADMIN_PASSWORD: ${OPENSEARCH_PASSWORD:?set it in .env}
      OPENSEARCH_JAVA_OPTS: -Xms${OPENSEARCH_HEAP:-2g} -Xmx${OPENSEARCH_HEAP:-2g}
    ulimits:
      nofile: {soft: 65536, hard: 65536}
    volumes:
      - ./docker/start-opensearch.sh:/start-opensearch.sh:ro
      - opensearch:/usr/share/opensearch/data
    ports: ["127.0.0.1:9200:9200"]
    healthcheck:
      <<: *probing
      test: >-
        curl -fsS -u "admin:$$OPENSEARCH_INITIAL_ADMIN_PASSWORD"
        "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=5s"

  dashboards:
    image: opensearchproject/opensearch-dashboards:3.5.0
    user: "1000"
    restart: unless-stopped
    environment:
      OPENSEARCH_HOSTS: '["http://opensearch:9200"]'
      OPENSEARCH_USERNAME: admin
      OPENSEARCH_PASSWORD: ${OPENSEARCH_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:5601:5601"]
    depends_on:
      opensearch: {condition: service_healthy}
    healthcheck:
      <<: *probing
      test: curl -fsS -o /dev/null -u "admin:$$OPENSEARCH_PASSWORD" http://127.0.0.1:5601/api/status

  redis:
    image: redis:8.2.2
    user: redis
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: ["redis:/data"]
    healthcheck:
      <<: *probing
      test: redis-cli ping | grep -q PONG

  ingest-worker:
    <<: *samehand
    command: [worker, ingest, --only, "http://opensearch:9200"]
    stop_grace_period: 1m
    healthcheck:
      <<: *probing
      test: [CMD, samehand, worker, ingest, --check]

  verify-worker:
    <<: *samehand
    command: [worker, verify, --only, "http://opensearch:9200"]
    healthcheck:
      <<: *probing
      test: [CMD, samehand, worker, verify, --check]

  web:
    <<: *samehand
    command: [serve, --host, 0.0.0.0, --port, "8000", --uploads, /uploads]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *probing
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/api/health')"]

  import-dashboards:
    <<: *samehand
    command: [dashboards, --url, "http://dashboards:5601", --web, "http://127.0.0.1:8000"]
    restart: on-failure:5
    depends_on:
      dashboards: {condition: service_healthy}

  # For one command at a time: docker compose run --rm samehand ingest /scans
  samehand:
    <<: *samehand
    profiles: [command]
    restart: "no"

volumes:
  opensearch:
  redis:
  uploads:
