-- One row for each kind of state that ties a client to this connection; a temporary relation's row has its name.
SELECT c.relname::pg_catalog.text
FROM pg_catalog.pg_depend d
LEFT JOIN pg_catalog.pg_class c ON d.classid = 'pg_catalog.pg_class'::pg_catalog.regclass AND c.oid = d.objid
WHERE d.refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass
  AND d.refobjid = pg_catalog.pg_my_temp_schema()
UNION ALL
SELECT NULL
WHERE EXISTS (SELECT FROM pg_catalog.pg_listening_channels())
   OR EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE is_holdable)
   OR EXISTS (SELECT FROM pg_catalog.pg_prepared_statements WHERE from_sql)
   OR EXISTS (SELECT FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid())
