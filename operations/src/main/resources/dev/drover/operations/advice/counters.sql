SELECT json_build_object(
    'seconds', extract(epoch FROM clock_timestamp()), 'transactions', xact_commit + xact_rollback,
    'rowsWritten', tup_inserted + tup_updated + tup_deleted,
    'walBytes', CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END - '0/0',
    'bytes', pg_database_size(datid), 'connections', numbackends,
    'active', (SELECT count(*) FROM pg_stat_activity a WHERE a.datid = d.datid AND state = 'active' AND pid <> pg_backend_pid()),
    'maxConnections', current_setting('max_connections')::int)
FROM pg_stat_database d WHERE datname = current_database()
