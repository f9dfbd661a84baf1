-- What stands in the way of moving a keyspace to or from this shard (refused), or is worth knowing.
WITH asked AS (
    SELECT ?::int AS keyspace
), moving AS (
    SELECT t, c.*, pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'USAGE') AS reachable
    FROM asked, drover.moving_tables(keyspace) t JOIN pg_class c ON c.oid = t
), identity AS MATERIALIZED (
    SELECT t, CASE WHEN NOT reachable THEN 'unknown' WHEN drover.identity_fits(t) THEN 'own'
                   WHEN drover.identity_columns(t) IS NOT NULL THEN 'build' ELSE drover.best_identity(t) END AS plan
    FROM moving
), publications AS (
    SELECT string_agg(quote_ident(name), ', ' ORDER BY name) AS names FROM asked, drover.other_publications(keyspace) name
    HAVING count(*) > 0
), findings (refused, text) AS (
    SELECT true, format('Table %1$s is unlogged, so its changes can''t be followed. Run ALTER TABLE %1$s SET LOGGED.', t)
    FROM moving WHERE relpersistence = 'u'
    UNION ALL
    SELECT true, format('Table %1$s became part of a distributed table without a router, so its rows would stay behind. Create it on '
        'any shard that lacks it, and then run ALTER TABLE %1$s OWNER TO %2$s through a router.', t, relowner::regrole)
    FROM asked, drover.unguarded_children(keyspace) t JOIN pg_class c ON c.oid = t
    UNION ALL
    SELECT true, format('Table %s may refer to large objects, which can''t be moved. Keep their contents in a bytea column.', t)
    FROM moving
    WHERE EXISTS (SELECT FROM pg_largeobject_metadata) AND EXISTS (SELECT FROM drover.types_within(t) WHERE typname = 'oid')
    UNION ALL
    SELECT true, format('Role %1$I lacks the rights of the owner of table %2$s. Run GRANT %3$s TO %1$I, and GRANT USAGE ON SCHEMA %4$s TO %3$s.',
        current_user, t, relowner::regrole, relnamespace::regnamespace)
    FROM moving WHERE NOT reachable
    UNION ALL
    SELECT true, format('%1$s on table %2$s would fire again for rows that only change shards. Run ALTER TABLE %2$s ENABLE %1$s.', behavior, t)
    FROM moving, drover.replica_behavior(t) behavior
    UNION ALL
    SELECT true, drover.untrusted_code(t) FROM moving
    UNION ALL
    SELECT true, format('Logical replication can''t tell the rows of table %s apart, because of a generated column or a type with no '
        'equality, such as json. Give it a primary key that isn''t deferrable, and make its shard key NOT NULL.', t)
    FROM identity WHERE plan IS NULL
    UNION ALL
    SELECT false, format('Table %s gets a unique index on (%s) until the move ends, as its replica identity.', t, drover.identity_columns(t))
    FROM identity WHERE plan = 'build'
    UNION ALL
    SELECT false, format('Table %s has REPLICA IDENTITY FULL until the move ends. Its updates and deletes write more WAL, and '
        'without a primary key they are slow to follow.', t)
    FROM identity WHERE plan = 'FULL'
    UNION ALL
    SELECT false, format('Publication %s will show the move as inserts on one shard and deletes on the other. Have its readers skip '
        'transactions that have a replication origin (origin = none).', names)
    FROM publications
    UNION ALL
    SELECT true, format('Role %1$I can''t mark the move''s changes for the readers of publication %2$s. Run GRANT EXECUTE ON FUNCTION %3$s TO %1$I.',
        current_user, names, string_agg(function, ', '))
    FROM publications, unnest('{pg_replication_origin_create, pg_replication_origin_drop, pg_replication_origin_session_setup,
        pg_replication_origin_session_reset}'::text[]) function
    WHERE NOT has_function_privilege(function::regproc, 'EXECUTE') GROUP BY names
    UNION ALL
    SELECT false, 'max_slot_wal_keep_size is not set, so a move''s WAL is limited only while a serve process runs.'
    WHERE current_setting('max_slot_wal_keep_size') = '-1'
)
SELECT json_build_object('refused', refused, 'text', text) FROM findings
