-- Everything that one key has: the statements that export and delete it, which a client runs through a router with its
-- own rights.

CREATE FUNCTION drover.keyspace_of_key(table_name regclass, key text) RETURNS drover.keyspace
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keyspace drover.keyspace := drover.keyspace_of_table(table_name);
BEGIN
    IF drover.key_text(keyspace.key_type, key) IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the key is null';
    END IF;
    RETURN keyspace;
END $$;

-- The keyspace's tables, each after those that it refers to. source is what follows FROM to give the key's rows.
CREATE FUNCTION drover.key_tables(table_name regclass, key text, with_reference boolean DEFAULT false)
RETURNS TABLE (relation text, columns text, source text)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keyspace drover.keyspace := drover.keyspace_of_key(table_name, key);
    remaining oid[] := ARRAY(
        SELECT t.table_name FROM drover.tables t WHERE t.keyspace_id = keyspace.id OR (with_reference AND t.kind = 'reference'));
    chosen oid;
BEGIN
    WHILE remaining <> '{}' LOOP
        -- Of a cycle, any table may go first, since only deferred constraints can be met at all.
        chosen := (
            SELECT r FROM unnest(remaining) r ORDER BY (
                SELECT coalesce(max(CASE WHEN condeferrable THEN 1 ELSE 2 END), 0) FROM pg_constraint
                WHERE conrelid = r AND confrelid <> r AND confrelid = ANY (remaining)), r::regclass::text COLLATE "C"
            LIMIT 1);
        remaining := array_remove(remaining, chosen);
        RETURN QUERY
        SELECT chosen::regclass::text, drover.copied_columns(chosen),
               concat_ws(' ', CASE relkind WHEN 'r' THEN 'ONLY' END, chosen::regclass,
                   'WHERE ' || quote_ident(p.key_column) || format(' OPERATOR(pg_catalog.=) %L::%s', drover.key_text(keyspace.key_type, key),
                       drover.widest_type(keyspace.key_type)))
        FROM pg_class c JOIN drover.placed_table p ON p.relation = c.oid WHERE c.oid = chosen;
    END LOOP;
END $$;

-- One statement, so that foreign keys in any direction are met. It returns the number of rows of each table.
-- A split key has none, as its shards would run the parts of such a statement one after another.
CREATE FUNCTION drover.key_deletion(table_name regclass, key text) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT format('WITH %s SELECT pg_catalog.unnest(ARRAY[%s])',
        string_agg(format('t%s AS (DELETE FROM %s RETURNING 1)', ordinality, source), ', ' ORDER BY ordinality),
        string_agg(format('(SELECT pg_catalog.count(*) FROM t%s)', ordinality), ', ' ORDER BY ordinality))
    FROM drover.key_tables(table_name, key) WITH ORDINALITY
    HAVING (SELECT upper(slots) - lower(slots) = 1 FROM drover.key_slots((drover.keyspace_of_table(table_name)).id, key) slots));
