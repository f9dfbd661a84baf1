-- The statements that took the most time, but for those on PostgreSQL's own catalogs.
SELECT json_build_object('query', query, 'calls', sum(calls),
    'share', coalesce(sum(total_exec_time) / nullif(sum(sum(total_exec_time)) OVER (), 0), 0),
    'writes', sum(wal_records) >= greatest(sum(calls), 100) OR query ~* '\m(insert|update|delete|merge)\M')
FROM EXTENSION_SCHEMA.pg_stat_statements
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND toplevel
  AND query ~* '^(\s|\(|/\*.*\*/|--[^\n]*)*(select|with|insert|update|delete|merge|call)\M'
  AND query !~* '\m(pg_catalog|pg_class|pg_stat_\w+|pg_extension|information_schema|current_schemas)\M'
GROUP BY query ORDER BY sum(total_exec_time) DESC LIMIT 500
