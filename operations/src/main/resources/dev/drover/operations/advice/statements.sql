-- The statements that took the most time, but for those on PostgreSQL's own catalogs. A plain read writes WAL too, as it
-- sets hint bits and prunes pages, so WAL counts only where a function of the user's could have written it.
SELECT json_build_object('query', query, 'calls', sum(calls),
    'share', coalesce(sum(total_exec_time) / nullif(sum(sum(total_exec_time)) OVER (), 0), 0),
    'writes', query ~* '\m(insert|update|delete|merge|nextval|setval|for\s+(key\s+)?share)\M' OR sum(wal_records) > 0 AND EXISTS (
        SELECT FROM pg_proc WHERE oid >= 16384 AND provolatile = 'v' AND strpos(lower(query), lower(proname)) > 0))
FROM EXTENSION_SCHEMA.pg_stat_statements
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND toplevel
  AND query ~* '^(\s|\(|/\*.*\*/|--[^\n]*)*(select|with|insert|update|delete|merge|call)\M'
  AND query !~* '\m(pg_catalog|pg_class|pg_stat_\w+|pg_extension|pg_has_role|information_schema|current_schemas)\M'
GROUP BY query ORDER BY sum(total_exec_time) DESC LIMIT 500
