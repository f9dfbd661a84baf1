# promtool test rules alerts-test.yaml. In each test one series must fire the alert, and the others must not.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="drover",instance="r1"}', values: 0x40 }
      - { series: 'up{job="drover",instance="r2"}', values: 1x40 }
      - { series: 'up{job="other",instance="x"}', values: 0x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverRouterDown
        exp_alerts:
          - exp_labels: { severity: page, job: drover, instance: r1 }
            exp_annotations: { summary: "Router r1 can't be scraped" }

  - interval: 1m
    input_series:
      - { series: 'drover_shard_up{shard="s1",instance="r1"}', values: 1x40 }
      - { series: 'drover_shard_up{shard="s2",instance="r1"}', values: 1x40 }
      - { series: 'drover_shard_up{shard="s2",instance="r2"}', values: 0x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverShardDown
        exp_alerts:
          - exp_labels: { severity: page, shard: s2 }
            exp_annotations: { summary: "A router can't reach shard s2" }

  - interval: 1m
    input_series:
      - { series: 'drover_catalog_up{job="drover"}', values: 0x40 }
      - { series: 'drover_catalog_up{job="fine"}', values: 1x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverCatalogDown
        exp_alerts:
          - exp_labels: { severity: page, job: drover }
            exp_annotations: { summary: "A router can't read the catalog" }

  - interval: 1m
    input_series:
      - { series: 'drover_epoch{instance="r1"}', values: 5x40 }
      - { series: 'drover_catalog_epoch{instance="r1"}', values: 6x40 }
      - { series: 'drover_epoch{instance="r2"}', values: 5+1x40 }
      - { series: 'drover_catalog_epoch{instance="r2"}', values: 6+1x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverRouterBehind
        exp_alerts:
          - exp_labels: { severity: page, instance: r1 }
            exp_annotations: { summary: "Router r1 doesn't follow the catalog" }

  - interval: 1m
    input_series:
      - { series: 'drover_errors_total{outcome="unavailable"}', values: 0+60x40 }
      - { series: 'drover_errors_total{outcome="statement"}', values: 0+600x40 }
      - { series: 'drover_errors_total{outcome="internal"}', values: 3x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverErrors
        exp_alerts:
          - exp_labels: { severity: page, outcome: unavailable }
            exp_annotations: { summary: "Clients get errors of the kind unavailable" }

  - interval: 1m
    input_series:
      - { series: 'drover_shard_errors_total{shard="s1"}', values: 0+24x40 }
      - { series: 'drover_shard_statement_seconds_count{shard="s1"}', values: 0+600x40 }
      - { series: 'drover_shard_errors_total{shard="s2"}', values: 0+36x40 }
      - { series: 'drover_shard_statement_seconds_count{shard="s2"}', values: 0+600x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverShardErrorRate
        exp_alerts:
          - exp_labels: { severity: ticket, shard: s2 }
            exp_annotations: { summary: "Over 5% of the statements on shard s2 fail" }

  - interval: 1m
    input_series:
      - { series: 'drover_shard_statement_seconds_bucket{shard="s1",le="0.524288"}', values: 0+1000x40 }
      - { series: 'drover_shard_statement_seconds_bucket{shard="s1",le="2.097152"}', values: 0+1000x40 }
      - { series: 'drover_shard_statement_seconds_bucket{shard="s1",le="+Inf"}', values: 0+1000x40 }
      - { series: 'drover_shard_statement_seconds_bucket{shard="s2",le="0.524288"}', values: 0+900x40 }
      - { series: 'drover_shard_statement_seconds_bucket{shard="s2",le="2.097152"}', values: 0+1000x40 }
      - { series: 'drover_shard_statement_seconds_bucket{shard="s2",le="+Inf"}', values: 0+1000x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverShardSlow
        exp_alerts:
          - exp_labels: { severity: ticket, shard: s2 }
            exp_annotations: { summary: "Over 1% of the statements on shard s2 take more than a second" }

  - interval: 1m
    input_series:
      - { series: 'drover_statement_shards_bucket{job="drover",le="1.0"}', values: 0+840x40 }
      - { series: 'drover_statement_shards_count{job="drover"}', values: 0+1000x40 }
      - { series: 'drover_statement_shards_bucket{job="fine",le="1.0"}', values: 0+860x40 }
      - { series: 'drover_statement_shards_count{job="fine"}', values: 0+1000x40 }
      - { series: 'drover_statement_shards_bucket{job="idle",le="1.0"}', values: 0+0x40 }
      - { series: 'drover_statement_shards_count{job="idle"}', values: 0+5x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverCrossShardShare
        exp_alerts:
          - exp_labels: { severity: ticket, job: drover }
            exp_annotations: { summary: "Over 15% of statements need several shards" }

  - interval: 1m
    input_series:
      - { series: 'drover_pool_waiting{shard="s1"}', values: 0x29 4x2 }
      - { series: 'drover_pool_waiting{shard="s2"}', values: 9x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverPoolExhausted
        exp_alerts:
          - exp_labels: { severity: page, shard: s2 }
            exp_annotations: { summary: "Statements queue for connections to shard s2" }

  - interval: 1m
    input_series:
      - { series: 'drover_clients{instance="r1"}', values: 95x40 }
      - { series: 'drover_clients_limit{instance="r1"}', values: 100x40 }
      - { series: 'drover_clients{instance="r2"}', values: 85x40 }
      - { series: 'drover_clients_limit{instance="r2"}', values: 100x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverClientsNearLimit
        exp_alerts:
          - exp_labels: { severity: ticket, instance: r1 }
            exp_annotations: { summary: "Router r1 is near max_clients" }

  - interval: 1m
    input_series:
      - { series: 'drover_shard_connections{shard="s1"}', values: 95x40 }
      - { series: 'drover_shard_connections_limit{shard="s1"}', values: 100x40 }
      - { series: 'drover_shard_connections{shard="s2"}', values: 95x40 }
      - { series: 'drover_shard_connections_limit{shard="s2"}', values: 200x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverShardConnectionsNearLimit
        exp_alerts:
          - exp_labels: { severity: ticket, shard: s1 }
            exp_annotations: { summary: "Shard s1 is near max_connections" }

  - interval: 1m
    input_series:
      - { series: 'drover_shard_longest_lock_wait_seconds{shard="s1"}', values: 2x40 }
      - { series: 'drover_shard_longest_lock_wait_seconds{shard="s2"}', values: 0+60x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverLockWaits
        exp_alerts:
          - exp_labels: { severity: ticket, shard: s2 }
            exp_annotations: { summary: "A session on shard s2 has waited over 30 s for a lock" }

  - interval: 1m
    input_series:
      - { series: 'drover_shard_wal_retained_bytes{shard="s1"}', values: 9000000000x40 }
      - { series: 'drover_shard_wal_retained_bytes{shard="s2"}', values: 8000000000x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverWalRetained
        exp_alerts:
          - exp_labels: { severity: ticket, shard: s1 }
            exp_annotations: { summary: "Shard s1 keeps over 8 GB of WAL for a replication slot" }

  - interval: 1m
    input_series:
      - { series: 'drover_skew_ratio{of="size"}', values: 1.8x40 }
      - { series: 'drover_shard_size_bytes{shard="s1"}', values: 2000000000x40 }
      - { series: 'drover_skew_ratio{of="load"}', values: 2x40 }
      - { series: 'drover_statement_shards_count', values: 0+60x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverSkew
        exp_alerts:
          - exp_labels: { severity: ticket, of: size }
            exp_annotations: { summary: "One shard has over 1.5 times the mean size" }

  - interval: 1m
    input_series:
      - { series: 'drover_in_doubt_commits{shard="s1"}', values: 0x40 }
      - { series: 'drover_shard_oldest_prepared_seconds{shard="s1"}', values: 0.01x40 }
      - { series: 'drover_shard_oldest_prepared_seconds{shard="s2"}', values: 0+60x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverInDoubtCommit
        exp_alerts:
          - exp_labels: { severity: page, shard: s2 }
            exp_annotations: { summary: "A commit is unfinished on shard s2" }

  - interval: 1m
    input_series:
      - { series: 'drover_errors_total{job="drover",outcome="stale_route"}', values: 0x25 1x15 }
      - { series: 'drover_errors_total{job="fine",outcome="stale_route"}', values: 0 1x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverStaleRoutes
        exp_alerts:
          - exp_labels: { severity: ticket, job: drover }
            exp_annotations: { summary: "Shards have rejected rows that they don't own" }

  - interval: 1m
    input_series:
      - { series: 'drover_partial_results_total{shard="s1"}', values: 0x40 }
      - { series: 'drover_partial_results_total{shard="s2"}', values: 0+1x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverPartialResults
        exp_alerts:
          - exp_labels: { severity: ticket, shard: s2 }
            exp_annotations: { summary: "Results lack the rows of shard s2" }

  - interval: 1m
    input_series:
      - { series: 'drover_schema_differences{shard="s1"}', values: 0x40 }
      - { series: 'drover_schema_differences{shard="s2"}', values: 2x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverSchemaDrift
        exp_alerts:
          - exp_labels: { severity: ticket, shard: s2 }
            exp_annotations: { summary: "The schema of shard s2 differs from the home shard's" }

  - interval: 1m
    input_series:
      - { series: 'drover_move_stalled_seconds{source="s1",target="s2"}', values: 0+60x40 }
      - { series: 'drover_move_stalled_seconds{source="s1",target="s3"}', values: 0x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverMoveStalled
        exp_alerts:
          - exp_labels: { severity: ticket, source: s1, target: s2 }
            exp_annotations: { summary: "A move from s1 to s2 can't go on" }

  - interval: 1m
    input_series:
      - { series: 'drover_move_lag_bytes{source="s1",target="s2"}', values: 2000000000x40 }
      - { series: 'drover_move_lag_bytes{source="s1",target="s3"}', values: 2000000000x10 100x30 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverMoveLag
        exp_alerts:
          - exp_labels: { severity: ticket, source: s1, target: s2 }
            exp_annotations: { summary: "A move from s1 to s2 is over 1 GB behind" }

  - interval: 1m
    input_series:
      - { series: 'drover_replica_lag_seconds{shard="s1",replica="a:5432"}', values: 45x40 }
      - { series: 'drover_replica_lag_seconds{shard="s1",replica="b:5432"}', values: 1x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverReplicaLag
        exp_alerts:
          - exp_labels: { severity: ticket, shard: s1, replica: "a:5432" }
            exp_annotations: { summary: "Replica a:5432 of shard s1 is over 30 s behind" }

  - interval: 1m
    input_series:
      - { series: 'drover_replica_up{shard="s1",replica="a:5432"}', values: 0x40 }
      - { series: 'drover_replica_up{shard="s1",replica="b:5432"}', values: 1x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverReplicaDown
        exp_alerts:
          - exp_labels: { severity: ticket, shard: s1, replica: "a:5432" }
            exp_annotations: { summary: "Replica a:5432 of shard s1 takes no reads" }

  - interval: 1m
    input_series:
      - { series: 'drover_failovers_total{job="drover"}', values: 0x25 1x15 }
      - { series: 'drover_failovers_total{job="fine"}', values: 0 1x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverFailover
        exp_alerts:
          - exp_labels: { severity: ticket, job: drover }
            exp_annotations: { summary: "Routers have followed a promotion" }

  - interval: 1m
    input_series:
      - { series: 'drover_settings_valid{instance="r1"}', values: 0x40 }
      - { series: 'drover_settings_valid{instance="r2"}', values: 1x40 }
    alert_rule_test:
      - eval_time: 30m
        alertname: DroverSettingsRejected
        exp_alerts:
          - exp_labels: { severity: ticket, instance: r1 }
            exp_annotations: { summary: "Router r1 rejected its settings file" }
