-- The 100 keys of a keyspace that take the most room on this shard, from a sample of about 16 MB of its tables.
CREATE FUNCTION drover.largest_keys(keyspace int) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off SET DateStyle = ISO SET TimeZone = UTC AS $$
DECLARE
    leaves regclass[] := ARRAY(
        SELECT t FROM drover.guarded_tables(keyspace) t JOIN pg_class c ON c.oid = t WHERE relkind = 'r');
    fraction float8 := least(1, 16e6 / (SELECT sum(pg_relation_size(leaf)) + 1 FROM unnest(leaves) leaf));
    keys json;
BEGIN
    IF leaves <> '{}' THEN
        EXECUTE format(
            'SELECT json_agg(k) FROM (SELECT key, slot, (count(*) / $1)::bigint AS rows, (sum(size) / $1)::bigint AS bytes '
            'FROM (%s) sampled (key, slot, size) WHERE slot IS NOT NULL GROUP BY key, slot ORDER BY 4 DESC LIMIT 100) k',
            (SELECT string_agg(format('SELECT %I::text COLLATE "C", %s, %s FROM ONLY %s TABLESAMPLE SYSTEM (100 * $1)',
                 drover.guarded_column(leaf), drover.row_slot_sql(leaf), drover.row_size_sql(leaf), leaf), ' UNION ALL ')
             FROM unnest(leaves) leaf))
        INTO keys USING fraction;
    END IF;
    RETURN coalesce(keys, '[]');
END $$;

CREATE FUNCTION drover.survey_sizes() RETURNS json LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT json_build_object('bytes', pg_database_size(current_database()), 'keyspaces', ARRAY(
        SELECT json_build_object('id', id, 'slots', drover.slot_sizes(id), 'keys', drover.largest_keys(id))
        FROM drover.guarded_keyspace), 'tables', ARRAY(
        SELECT json_build_object('name', coalesce(pg_partition_root(t), t)::text,
            'bytes', sum(pg_total_relation_size(t)), 'rows', sum(greatest(reltuples, 0)::bigint))
        FROM drover.guarded_keyspace k, drover.guarded_tables(k.id) t JOIN pg_class c ON c.oid = t
        WHERE relkind = 'r' GROUP BY coalesce(pg_partition_root(t), t)));
$$;

REVOKE EXECUTE ON FUNCTION drover.largest_keys, drover.survey_sizes FROM PUBLIC;
