-- The settings that leave this server no room for one more move.
SELECT name FROM (VALUES
    ('max_replication_slots', (SELECT count(*) + 2 FROM pg_replication_slots)),
    (CASE WHEN current_setting('server_version_num')::int >= 180000 THEN 'max_active_replication_origins' ELSE 'max_replication_slots' END,
     (SELECT count(*) + 2 FROM pg_replication_origin)),
    ('max_wal_senders', (SELECT count(*) + 2 FROM pg_stat_replication)),
    ('max_logical_replication_workers', (SELECT count(*) + 1 FROM pg_subscription WHERE subenabled)),
    ('max_worker_processes', (SELECT count(*) + 2 FROM pg_subscription WHERE subenabled))
) limits (name, needed)
WHERE current_setting(name)::int < needed
