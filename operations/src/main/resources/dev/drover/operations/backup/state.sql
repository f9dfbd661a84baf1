-- What a backup keeps of a shard besides its dump. The parameters are what the home shard says of roles, and the slots
-- that the catalog gives this shard, by keyspace.
WITH given AS (SELECT ?::json AS roles, ?::jsonb AS slots)
SELECT json_build_object(
    'image', drover.export_image(true),
    'roles', (SELECT roles FROM given),
    'usedRoles', ARRAY(
        SELECT DISTINCT rolname FROM pg_shdepend JOIN pg_roles r ON r.oid = refobjid
        WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())),
    'owners', ARRAY(
        SELECT json_build_object('schema', nspname, 'role', pg_get_userbyid(owner)) FROM (
            SELECT relnamespace, relowner FROM pg_class UNION SELECT pronamespace, proowner FROM pg_proc
            UNION SELECT typnamespace, typowner FROM pg_type UNION SELECT collnamespace, collowner FROM pg_collation
            UNION SELECT oprnamespace, oprowner FROM pg_operator UNION SELECT stxnamespace, stxowner FROM pg_statistic_ext
        ) objects (namespace, owner) JOIN pg_namespace n ON n.oid = namespace
        WHERE nspname !~ '^(pg_|information_schema$|drover$)'),
    -- A move's copies may be incomplete or out of date, and so break constraints.
    'copies', ARRAY(
        SELECT json_build_object('table', t::text, 'condition', drover.rows_in(t, copied))
        FROM given, drover.guarded_keyspace k, drover.moving_tables(k.id) t,
             LATERAL (SELECT drover.slots_on_the_move(k.id) - (slots ->> k.id::text)::int4multirange) c (copied)
        WHERE NOT isempty(copied)),
    'filledViews', ARRAY(SELECT oid::regclass::text FROM pg_class WHERE relkind = 'm' AND relispopulated ORDER BY oid))
