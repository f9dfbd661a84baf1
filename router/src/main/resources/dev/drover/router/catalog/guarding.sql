-- Attaches the guard's triggers. A table's owner does that, with no more rights than an owner has.

-- A test that passes most new rows without a call of PL/pgSQL. It saves each row 0.2 microseconds and costs each statement 2,
-- so there is none where a global index's trigger makes rows slow anyway, nor for that index's entries.
CREATE FUNCTION drover.quick_test_sql(relation regclass, keyspace_id int, key_column name) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT drover.surely_owns_sql(keyspace_id, key_type, 'NEW.' || quote_ident(key_column)) || ' IS NOT TRUE AND '
    FROM drover.guarded_keyspace k, pg_class c JOIN pg_attribute ON attrelid = c.oid AND attname = key_column
    WHERE k.id = keyspace_id AND mapping -> 'ranges' = '[]' AND drover.is_hashable(key_type)
      AND c.oid = relation AND relnamespace::regnamespace::text <> 'drover_index'
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = relation AND indisunique AND attnum <> ALL (indkey)));

-- The triggers that a table should have here. Row triggers go on leaves, so that a partition can be attached and detached.
-- Triggers fire in the order of their names, and a capital puts those that record leaving rows before those of foreign keys.
CREATE FUNCTION drover.wanted_guards(relation regclass, partitioned boolean, kind text, keyspace_id int, key_column name, split_column name)
RETURNS TABLE (name name, event text, action text, function text) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT 'drover_guard_' || lower(event), 'AFTER ' || event,
           format('ROW WHEN (%s)', format(test, keyspace_id, key_column,
               ', ' || drover.bucket_sql(relation, split_column, 'OLD.'), ', ' || drover.bucket_sql(relation, split_column, 'NEW.'),
               CASE WHEN split_column IS NOT NULL THEN format(' AND OLD.%1$I = NEW.%1$I', split_column) END,
               drover.quick_test_sql(relation, keyspace_id, key_column))),
           'drover.reject_unowned_row'
    FROM (VALUES ('INSERT', CASE WHEN split_column IS NULL THEN '%6$s drover.keyspace_%1$s_lacks(NEW.%2$I)'
                                 ELSE '%6$s drover.keyspace_%1$s_owns(NEW.%2$I%4$s) IS NOT TRUE' END),
                 ('DELETE', 'drover.keyspace_%s_owns(OLD.%I%3$s) IS NOT TRUE'),
                 ('UPDATE', 'CASE WHEN OLD.%2$I = NEW.%2$I%5$s THEN drover.keyspace_%1$s_owns(NEW.%2$I%4$s) '
                            'ELSE drover.keyspace_%1$s_rekeys(OLD.%2$I, NEW.%2$I%3$s%4$s) END IS NOT TRUE')) t (event, test)
    WHERE kind = 'distributed' AND NOT partitioned
    UNION ALL
    SELECT 'Drover_guard_leaving', 'AFTER UPDATE OF ' || concat_ws(', ', quote_ident(key_column), quote_ident(split_column)),
           format('ROW WHEN (drover.keyspace_%1$s_leaves(OLD.%2$I, NEW.%2$I%3$s%4$s))', keyspace_id, key_column,
               ', ' || drover.bucket_sql(relation, split_column, 'OLD.'), ', ' || drover.bucket_sql(relation, split_column, 'NEW.')),
           'drover.record_leaving_row'
    WHERE kind = 'distributed' AND NOT partitioned
    UNION ALL
    -- A row that changes partitions is inserted.
    SELECT 'Drover_guard_entering', 'AFTER INSERT',
           format('ROW WHEN ((current_setting(''drover.never_inserts'', true) = ''true'') IS TRUE AND NOT drover.keyspace_%s_owns(NEW.%I%s))',
               keyspace_id, key_column, ', ' || drover.bucket_sql(relation, split_column, 'NEW.')),
           'drover.record_leaving_row'
    FROM pg_class WHERE oid = relation AND relispartition AND kind = 'distributed' AND NOT partitioned
    UNION ALL
    SELECT 'zzz_drover_guard_arrival', 'BEFORE INSERT', 'ROW WHEN (current_setting(''drover.silenced'', true) = ''on'')', 'drover.end_silence'
    WHERE kind = 'distributed' AND NOT partitioned AND EXISTS (SELECT FROM drover.user_trigger WHERE tgrelid = relation AND tgtype & 7 = 7)
    UNION ALL
    SELECT 'drover_guard_truncate', 'BEFORE TRUNCATE', 'STATEMENT', 'drover.reject_partial_truncate'
    WHERE kind = 'distributed' AND NOT partitioned
    UNION ALL
    SELECT 'drover_guard_update', 'AFTER UPDATE OF ' || quote_ident(key_column), 'STATEMENT WHEN (false)',
           'drover.reject_unowned_row'
    WHERE kind = 'distributed' AND partitioned
    UNION ALL
    SELECT 'drover_guard_split', 'AFTER UPDATE OF ' || quote_ident(split_column), 'STATEMENT WHEN (false)',
           'drover.reject_unowned_row'
    WHERE split_column IS NOT NULL
    UNION ALL
    SELECT 'drover_guard_copies', 'BEFORE UPDATE OR DELETE', 'ROW WHEN (drover.holds_moving_slots())', 'drover.set_copies_aside'
    WHERE kind = 'reference' AND NOT partitioned
    UNION ALL
    SELECT 'drover_guard_home', 'BEFORE INSERT', 'ROW', 'drover.reject_row_away_from_home'
    WHERE kind IN ('local', 'waiting') AND NOT partitioned AND NOT drover.is_home()
    UNION ALL
    SELECT 'drover_guard_waiting', 'BEFORE INSERT', 'ROW', 'drover.reject_row_until_distributed'
    WHERE kind = 'waiting' AND NOT partitioned AND drover.is_home();
END;

CREATE FUNCTION drover.guard_table(relation regclass, kind text, keyspace_id int, key_column name, split_column name DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    partitioned boolean := (SELECT relkind <> 'r' FROM pg_class WHERE oid = relation);
    outdated boolean := split_column IS DISTINCT FROM drover.split_column(relation);
    guard record;
BEGIN
    FOR guard IN
        SELECT w.*, t.tgname, t.tgenabled
        FROM drover.wanted_guards(relation, partitioned, kind, keyspace_id, key_column, split_column) w
        FULL JOIN (SELECT * FROM pg_trigger WHERE tgrelid = relation AND tgname ~ '^(zzz_)?[Dd]rover_guard_') t ON t.tgname = w.name
    LOOP
        IF guard.name IS NULL THEN
            EXECUTE format('DROP TRIGGER %I ON %s', guard.tgname, relation);
        ELSIF guard.tgname IS NULL OR outdated THEN
            EXECUTE format('CREATE OR REPLACE TRIGGER %I %s ON %s FOR EACH %s EXECUTE FUNCTION %s(%s)',
                guard.name, guard.event, relation, guard.action, guard.function, keyspace_id);
        ELSIF guard.tgenabled <> 'O' AND guard.name <> 'zzz_drover_guard_arrival' THEN
            EXECUTE format('ALTER TABLE %s ENABLE TRIGGER %I', relation, guard.name);
        END IF;
    END LOOP;
    IF EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgname = 'zzz_drover_guard_arrival' AND tgenabled <> 'R') THEN
        BEGIN
            EXECUTE format('ALTER TABLE %s ENABLE REPLICA TRIGGER zzz_drover_guard_arrival', relation);
        EXCEPTION WHEN object_in_use THEN
            -- Unlike the user's CREATE TRIGGER, this can't follow a write with deferred checks. The table's next DDL does it.
            NULL;
        END;
    END IF;
    PERFORM drover.guard_uniques(relation);
END $$;

CREATE FUNCTION drover.guard_tree(root regclass, kind text, keyspace_id int, key_column name) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.guard_table(relid, kind, keyspace_id, key_column, drover.split_column(relid))
    FROM (SELECT relid FROM pg_partition_tree(root) UNION SELECT root) tree;
END;

-- Gives a table the split column, or none, that goes with that version of its mapping. It holds up the table's users for
-- a moment, or fails with 55P03.
CREATE FUNCTION drover.guard_split(relation regclass, split_column name, version bigint, wait_millis int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF relation IS NOT NULL AND split_column IS DISTINCT FROM drover.split_column(relation) THEN
        PERFORM drover.commit_durably(), drover.lock_briefly(relation, wait_millis);
        PERFORM drover.guard_table(t.relation, 'distributed', k.id, drover.guarded_column(t.relation), split_column)
        FROM drover.guarded_table t JOIN drover.guarded_keyspace k ON k.id = t.keyspace_id
        WHERE t.relation = guard_split.relation AND (k.mapping ->> 'version')::bigint = version;
    END IF;
END $$;
REVOKE EXECUTE ON FUNCTION drover.guard_split FROM PUBLIC;

-- The table's keyspace, if the column is its key and that type holds the same values.
CREATE FUNCTION drover.retyped_keyspace(root regclass, key_column name, type_name text) RETURNS int LANGUAGE sql STABLE
RETURN (
    SELECT k.id FROM drover.guarded_table t JOIN drover.guarded_keyspace k ON k.id = t.keyspace_id
    WHERE t.relation = root AND drover.guarded_column(root) = key_column
      AND type_name = ANY (CASE k.key_type WHEN 'integer' THEN '{smallint,int2,int,integer,int4,bigint,int8}'
          WHEN 'text' THEN '{text,varchar}' END::text[]));

-- Unlike a cast to regclass, this needs no right on the schema. It finds only what the caller may alter.
CREATE FUNCTION drover.owned_relation(schema name, name name) RETURNS regclass LANGUAGE sql STABLE
RETURN (
    SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = schema AND c.relname = name AND pg_has_role(c.relowner, 'USAGE'));

-- tables is what drover.describe_tables gives on the home shard. A new reference table is guarded once it has its rows.
CREATE FUNCTION drover.guard_tables(tables json, filled boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    t record;
BEGIN
    FOR t IN
        SELECT *, drover.owned_relation(schema, name) AS relation FROM json_to_recordset(tables)
            AS (schema name, name name, kind text, "keyspaceId" int, "keyColumn" name, "splitColumn" name, leaf boolean, fresh boolean)
    LOOP
        IF t.relation IS NULL AND t.fresh THEN
            PERFORM drover.refuse(format('distribute table "%s"', t.name),
                format('Shard %s lacks it, or there it has another owner.', (SELECT name FROM drover.this_shard)),
                'Create tables through a router, with a statement of their own, so that every shard has them.');
        END IF;
        CONTINUE WHEN t.relation IS NULL;
        PERFORM drover.guard_table(t.relation, t.kind, t."keyspaceId", t."keyColumn", t."splitColumn");
        IF t.kind = 'reference' AND t.leaf AND (filled OR NOT t.fresh) THEN
            PERFORM drover.attach_reference(t.relation, CASE WHEN drover.is_home() THEN 'home' ELSE 'copy' END);
        END IF;
    END LOOP;
END $$;
