# Each alert has a section in docs/runbook.md. Give each cluster a scrape job of its own.
groups:
  - name: drover
    rules:
      - alert: DroverRouterDown
        expr: up{job="drover"} == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: Router {{ $labels.instance }} can't be scraped

      - alert: DroverShardDown
        expr: min by (job, shard) (drover_shard_up) == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: A router can't reach shard {{ $labels.shard }}

      - alert: DroverCatalogDown
        expr: min by (job) (drover_catalog_up) == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: A router can't read the catalog

      - alert: DroverRouterBehind
        expr: drover_epoch < drover_catalog_epoch and changes(drover_epoch[2m]) == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: Router {{ $labels.instance }} doesn't follow the catalog

      - alert: DroverErrors
        expr: sum by (job, outcome) (rate(drover_errors_total{outcome=~"unavailable|internal"}[5m])) > 0.1
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Clients get errors of the kind {{ $labels.outcome }}

      - alert: DroverShardErrorRate
        expr: |
          sum by (job, shard) (rate(drover_shard_errors_total[5m]))
            / sum by (job, shard) (rate(drover_shard_statement_seconds_count[5m])) > 0.05
          and sum by (job, shard) (rate(drover_shard_statement_seconds_count[5m])) > 1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Over 5% of the statements on shard {{ $labels.shard }} fail

      - alert: DroverShardSlow
        expr: histogram_quantile(0.99, sum by (job, shard, le) (rate(drover_shard_statement_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Over 1% of the statements on shard {{ $labels.shard }} take more than a second

      - alert: DroverCrossShardShare
        expr: |
          1 - sum by (job) (rate(drover_statement_shards_bucket{le="1.0"}[10m]))
            / sum by (job) (rate(drover_statement_shards_count[10m])) > 0.15
          and sum by (job) (rate(drover_statement_shards_count[10m])) > 1
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: Over 15% of statements need several shards

      - alert: DroverPoolExhausted
        expr: drover_pool_waiting > 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: Statements queue for connections to shard {{ $labels.shard }}

      - alert: DroverClientsNearLimit
        expr: drover_clients / drover_clients_limit > 0.9
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: Router {{ $labels.instance }} is near max_clients

      - alert: DroverShardConnectionsNearLimit
        expr: max by (job, shard) (drover_shard_connections / drover_shard_connections_limit) > 0.9
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: Shard {{ $labels.shard }} is near max_connections

      - alert: DroverLockWaits
        expr: max by (job, shard) (drover_shard_longest_lock_wait_seconds) > 30
        for: 1m
        labels: { severity: ticket }
        annotations:
          summary: A session on shard {{ $labels.shard }} has waited over 30 s for a lock

      - alert: DroverWalRetained
        expr: max by (job, shard) (drover_shard_wal_retained_bytes) > 8 * 2^30
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Shard {{ $labels.shard }} keeps over 8 GB of WAL for a replication slot

      - alert: DroverSkew
        expr: |
          max by (job, of) (drover_skew_ratio{of="size"}) > 1.5 and on (job) max by (job) (drover_shard_size_bytes) > 2^30
          or max by (job, of) (drover_skew_ratio{of="load"}) > 1.5
            and on (job) sum by (job) (rate(drover_statement_shards_count[10m])) > 100
        for: 25m
        labels: { severity: ticket }
        annotations:
          summary: One shard has over 1.5 times the mean {{ $labels.of }}

      - alert: DroverInDoubtCommit
        expr: |
          max by (job, shard) (drover_in_doubt_commits) > 0
          or max by (job, shard) (drover_shard_oldest_prepared_seconds) > 30
        for: 1m
        labels: { severity: page }
        annotations:
          summary: A commit is unfinished on shard {{ $labels.shard }}

      - alert: DroverStaleRoutes
        expr: sum by (job) (increase(drover_errors_total{outcome="stale_route"}[10m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: Shards have rejected rows that they don't own

      - alert: DroverPartialResults
        expr: sum by (job, shard) (increase(drover_partial_results_total[5m])) > 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: Results lack the rows of shard {{ $labels.shard }}

      - alert: DroverSchemaDrift
        expr: max by (job, shard) (drover_schema_differences) > 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: The schema of shard {{ $labels.shard }} differs from the home shard's

      - alert: DroverMoveStalled
        expr: max by (job, source, target) (drover_move_stalled_seconds) > 120
        labels: { severity: ticket }
        annotations:
          summary: A move from {{ $labels.source }} to {{ $labels.target }} can't go on

      - alert: DroverMoveLag
        expr: max by (job, source, target) (drover_move_lag_bytes) > 2^30
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: A move from {{ $labels.source }} to {{ $labels.target }} is over 1 GB behind

      - alert: DroverReplicaLag
        expr: max by (job, shard, replica) (drover_replica_lag_seconds) > 30
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: Replica {{ $labels.replica }} of shard {{ $labels.shard }} is over 30 s behind

      - alert: DroverReplicaDown
        expr: min by (job, shard, replica) (drover_replica_up) == 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: Replica {{ $labels.replica }} of shard {{ $labels.shard }} takes no reads

      - alert: DroverFailover
        expr: max by (job) (increase(drover_failovers_total[15m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: Routers have followed a promotion

      - alert: DroverSettingsRejected
        expr: drover_settings_valid == 0
        labels: { severity: ticket }
        annotations:
          summary: Router {{ $labels.instance }} rejected its settings file
