# Three shards and a router: PGPASSWORD=choose-one docker compose -f packaging/compose.yaml up
# Then connect to postgresql://postgres@127.0.0.1:6432/postgres.
name: drover

x-shard: &shard
  image: postgres:18
  command: -c wal_level=logical -c max_prepared_transactions=100 -c max_connections=200
  environment:
    POSTGRES_PASSWORD: ${PGPASSWORD:?set PGPASSWORD}
  healthcheck:
    test: pg_isready --host 127.0.0.1 --username postgres
    interval: 1s
    retries: 60

x-drover: &drover
  build: ..
  environment:
    PGPASSWORD: ${PGPASSWORD:?set PGPASSWORD}
    DROVER_URL: postgresql://postgres@router:6432/postgres

services:
  s1: { <<: *shard, volumes: ["s1:/var/lib/postgresql"] }
  s2: { <<: *shard, volumes: ["s2:/var/lib/postgresql"] }
  s3: { <<: *shard, volumes: ["s3:/var/lib/postgresql"] }

  init:
    <<: *drover
    command: init --catalog postgresql://postgres@s1:5432/postgres
    depends_on:
      s1: { condition: service_healthy }

  router:
    <<: *drover
    command: serve --config /etc/drover.conf
    configs: [{ source: router, target: /etc/drover.conf }]
    ports: ["127.0.0.1:6432:6432", "127.0.0.1:7432:7432"]
    healthcheck:
      test: drover status
      interval: 1m
      start_period: 1m
      start_interval: 1s
    depends_on:
      init: { condition: service_completed_successfully }

  shards:
    <<: *drover
    entrypoint: [sh, -ec]
    command:
      - |
        for name in s2 s3; do
          psql "$$DROVER_URL" -Atc 'SELECT name FROM drover.shards' | grep -qx "$$name" ||
            drover shard add "$$name" "postgresql://$$name:5432/postgres"
        done
    depends_on:
      router: { condition: service_healthy }
      s2: { condition: service_healthy }
      s3: { condition: service_healthy }

configs:
  router:
    content: |
      catalog = postgresql://postgres@s1:5432/postgres
      host = 0.0.0.0
      http_host = 0.0.0.0
      # The ports are published on this machine's loopback alone.
      require_tls = off

volumes: { s1: {}, s2: {}, s3: {} }
