-- While the home shard has all of a keyspace's rows, PostgreSQL enforces their constraints. These get it ready for more.

CREATE FUNCTION drover.tables_of_keyspace(keyspace int) RETURNS oid[] LANGUAGE sql STABLE
RETURN ARRAY(SELECT relation::oid FROM drover.placed_table WHERE keyspace_id = keyspace ORDER BY 1);

-- What would be refused if the keyspace were spread.
CREATE FUNCTION drover.unenforceable(keyspace int) RETURNS TABLE (table_name regclass, problem text, detail text, hint text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    tables oid[] := drover.tables_of_keyspace(keyspace);
    test text;
BEGIN
    FOR table_name, test IN
        SELECT indrelid, format('SELECT drover.check_index(%s)', indexrelid) FROM pg_index WHERE indrelid = ANY (tables)
        UNION ALL
        SELECT relation, format('SELECT drover.check_domain_defaults(%s)', relation) FROM unnest(tables) relation
        UNION ALL
        SELECT conrelid, format('SELECT drover.check_foreign_key(f, true, true) FROM pg_constraint f WHERE oid = %s', oid)
        FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND (conrelid = ANY (tables) OR confrelid = ANY (tables))
    LOOP
        BEGIN
            EXECUTE test;
        EXCEPTION WHEN feature_not_supported THEN
            GET STACKED DIAGNOSTICS problem = MESSAGE_TEXT, detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
            RETURN NEXT;
        END;
    END LOOP;
END $$;

-- Makes one table's missing global indexes here, where their keyspaces start out. From then on its writers keep them.
CREATE FUNCTION drover.start_indexes(indexed regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plan json;
BEGIN
    PERFORM drover.lock_out_vacuum(ARRAY[indexed]);
    plan := drover.plan_indexes(ARRAY[indexed], false);
    PERFORM drover.lock_gently(ARRAY[indexed], 'SHARE ROW EXCLUSIVE');
    PERFORM drover.keep_indexes(plan);
END $$;

-- For an index whose entries and rows are all on this shard.
CREATE PROCEDURE drover.fill_index(index_id int) LANGUAGE plpgsql AS $$
DECLARE
    next_item bigint := 0;
BEGIN
    PERFORM drover.list_entries(index_id, true);
    WHILE next_item IS NOT NULL LOOP
        COMMIT;
        next_item := drover.fill_batch(index_id, next_item);
    END LOOP;
    PERFORM drover.mark_index_ready(index_id);
END $$;

CREATE FUNCTION drover.index_steps(tables oid[]) RETURNS TABLE (shard_id int, statement text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH building AS (SELECT * FROM drover.global_index WHERE relation = ANY (tables) AND NOT ready)
    SELECT s.id, format('SELECT drover.keep_indexes(%L)', json_build_object('sealed', drover.seal_index_plan(ARRAY[drover.describe_global_index(b)], '{}')))
    FROM drover.global_index b, drover.shard s WHERE s.id <> 0 AND b.id IN (SELECT id FROM building)
    UNION ALL
    SELECT 0, format('CALL drover.fill_index(%s)', id) FROM building;
END;

-- The home shard comes last in each group, so that what it has shows what is done.
CREATE FUNCTION drover.twin_steps(tables oid[]) RETURNS TABLE (shard_id int, statement text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    WITH wanted AS (SELECT * FROM drover.wanted_twins(tables))
    SELECT s.id, statement FROM drover.shard s, (
        SELECT 1, index_name::text, step, statement
        FROM wanted JOIN pg_class c ON c.oid = parent, drover.twin_index_name(parent, parent_columns) index_name,
            concat(CASE relkind WHEN 'r' THEN 'CONCURRENTLY' END) how, unnest(ARRAY[
                format('DROP INDEX %s IF EXISTS %s.%I', how, relnamespace::regnamespace, index_name),
                format('CREATE UNIQUE INDEX %s %I ON %s (%s)', how, index_name, parent, drover.column_list(parent, parent_columns))])
            WITH ORDINALITY steps (statement, step)
        WHERE NOT drover.has_unique_index(parent, parent_columns)
        UNION
        SELECT 2, child || ' ' || name, 1, format(
            'SELECT drover.lock_gently(%L, ''ACCESS EXCLUSIVE''); ALTER TABLE %s DROP CONSTRAINT IF EXISTS %3$I, ADD CONSTRAINT %3$I %s %s',
            ARRAY[parent, child], child, name, definition, CASE relkind WHEN 'r' THEN 'NOT VALID' END)
        FROM wanted JOIN pg_class c ON c.oid = child WHERE twin IS NULL
        UNION
        SELECT 2, child || ' ' || name, 2, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', child, name)
        FROM wanted WHERE validate AND NOT validated) work (turn, object, step, statement)
    ORDER BY turn, object, step, s.id DESC;
END;

-- The admin runs each statement on its shard, in order and each by itself. After a failure it starts here again.
CREATE FUNCTION drover.steps_to_spread(keyspace int) RETURNS TABLE (shard_id int, statement text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    tables oid[] := drover.tables_of_keyspace(keyspace);
BEGIN
    PERFORM drover.refuse(substr(problem, length('Drover can''t ') + 1), detail, hint) FROM drover.unenforceable(keyspace);
    INSERT INTO drover.prepared_keyspace VALUES (keyspace) ON CONFLICT DO NOTHING;
    PERFORM drover.start_indexes(indrelid) FROM (
        SELECT DISTINCT indrelid FROM drover.wanted_indexes(tables) i
        WHERE NOT EXISTS (SELECT FROM drover.global_index g WHERE relation = indrelid AND drover.local_index(g) = indexrelid)) lacking;
    RETURN QUERY SELECT * FROM drover.index_steps(tables) UNION ALL SELECT * FROM drover.twin_steps(tables);
    IF FOUND THEN
        RETURN QUERY VALUES (0, 'SELECT drover.publish()');
    END IF;
END $$;

-- Takes everything that enforces constraints over shards out of this database.
CREATE FUNCTION drover.drop_enforcement() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint
        WHERE contype = 'f' AND conparentid = 0 AND conname LIKE '%\_drover'
        UNION ALL
        SELECT format('DROP INDEX %s', oid::regclass) FROM pg_class WHERE relkind IN ('i', 'I') AND NOT relispartition AND relname LIKE '%\_drover'
    LOOP
        EXECUTE statement;
    END LOOP;
    DROP SCHEMA drover_index CASCADE;
END $$;

REVOKE EXECUTE ON FUNCTION drover.new_index_keyspace, drover.start_indexes, drover.steps_to_spread, drover.drop_enforcement FROM PUBLIC;
