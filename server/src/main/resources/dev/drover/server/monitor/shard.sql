-- A shard's own figures. On a standby it fails, which counts as down.
SELECT figure, value, ARRAY['shard', shard.name]
FROM drover.this_shard shard,
     (SELECT count(*), extract(epoch FROM clock_timestamp() - min(waitstart)) FROM pg_locks WHERE NOT granted)
         waits (sessions, seconds),
     (SELECT count(*), extract(epoch FROM clock_timestamp() - min(prepared)) FROM pg_prepared_xacts
      WHERE database = current_database()) prepared (transactions, seconds),
     LATERAL (VALUES
         ('shard_up', 1::float8),
         ('shard_connections', (SELECT sum(numbackends) FROM pg_stat_database)),
         ('shard_connections_limit', current_setting('max_connections')::int),
         ('shard_wal_bytes_total', pg_current_wal_lsn() - '0/0'),
         ('shard_wal_retained_bytes', (SELECT greatest(max(pg_current_wal_lsn() - restart_lsn), 0) FROM pg_replication_slots)),
         ('shard_lock_waits', waits.sessions),
         ('shard_longest_lock_wait_seconds', coalesce(waits.seconds, 0)),
         ('shard_prepared_transactions', prepared.transactions),
         ('shard_oldest_prepared_seconds', coalesce(prepared.seconds, 0))) figures (figure, value)
