-- Brings the catalog into line with a transaction's DDL, and tells the router what is left to do on the shards.

CREATE FUNCTION drover.describe_keyspace(id int) RETURNS json LANGUAGE sql STABLE
RETURN (
    SELECT json_build_object('id', k.id, 'keyType', key_type, 'mapping', drover.describe_mapping(k.id)::text, 'ranges', (
        SELECT json_agg(json_build_object('first_slot', first_slot, 'last_slot', last_slot, 'shard', shard))::text
        FROM drover.slots WHERE keyspace_id = k.id))
    FROM drover.keyspace k WHERE k.id = describe_keyspace.id);

CREATE FUNCTION drover.forget_dropped() RETURNS void LANGUAGE sql
BEGIN ATOMIC
    DELETE FROM drover.placed_table WHERE relation IN (
        SELECT relation FROM drover.placed_table
        WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = relation) FOR UPDATE SKIP LOCKED);
    DELETE FROM drover.keyspace WHERE id IN (
        SELECT id FROM drover.keyspace
        WHERE NOT EXISTS (SELECT FROM drover.placed_table WHERE keyspace_id = id) FOR UPDATE SKIP LOCKED);
    SELECT drover.forget_dropped_sequences();
    DELETE FROM drover.declared_routine WHERE routine IN (
        SELECT routine FROM drover.declared_routine
        WHERE NOT EXISTS (SELECT FROM pg_proc WHERE oid = routine) FOR UPDATE SKIP LOCKED);
    DELETE FROM drover.login WHERE role IN (
        SELECT role FROM drover.login WHERE NOT EXISTS (SELECT FROM pg_roles WHERE oid = role) FOR UPDATE SKIP LOCKED);
END;

-- An undistributed table that refers to a spread one is "waiting" to be distributed, and takes no rows meanwhile.
CREATE FUNCTION drover.is_waiting(child oid) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (
    SELECT FROM pg_constraint JOIN drover.table_placement parent ON parent.relation = confrelid
    WHERE conrelid = child AND contype = 'f' AND parent.kind = 'distributed' AND parent.spread);

CREATE FUNCTION drover.describe_tables(relations oid[]) RETURNS json
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN to_json(ARRAY(
        SELECT json_build_object(
            'oid', c.oid::int4, 'schema', nspname, 'name', relname, 'leaf', c.relkind = 'r', 'fresh', fresh,
            'spread', spread, 'keyspaceId', keyspace_id, 'keyColumn', key_column, 'splitColumn', split_column,
            'kind', CASE WHEN kind = 'local' AND drover.is_waiting(c.oid) THEN 'waiting' ELSE kind END)
        FROM pg_class c
        JOIN drover.table_placement p ON p.relation = c.oid
        JOIN pg_namespace n ON n.oid = relnamespace
        WHERE c.oid = ANY (relations) AND c.relkind IN ('r', 'p', 'm') AND EXISTS (SELECT FROM drover.outline WHERE oid = c.oid)
        ORDER BY c.oid));
END $$;

-- The relations and types that the transaction has made, changed or dropped, if its DDL has been about relations alone: that
-- locks whatever it changes. NULL if an event trigger may have done more, or an array type may have given up its name.
CREATE FUNCTION drover.changed_objects() RETURNS int4[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off AS $$
DECLARE
    touched oid[] := drover.touched();
BEGIN
    IF EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D')
        OR EXISTS (SELECT FROM pg_class WHERE oid = ANY (touched) AND starts_with(relname, '_'))
    THEN
        RETURN NULL;
    END IF;
    RETURN ARRAY(
        SELECT unnest(touched)
        UNION SELECT indrelid FROM pg_index WHERE indexrelid = ANY (touched)
        UNION SELECT unnest(ARRAY[relation, entries]::oid[]) FROM drover.global_index WHERE age(xmin) <= 0
        UNION SELECT unnest(ARRAY[reltype, (SELECT typarray FROM pg_type WHERE oid = reltype)]) FROM pg_class
            WHERE oid = ANY (touched) AND reltype <> 0
        UNION SELECT objid FROM pg_locks WHERE pid = pg_backend_pid() AND classid = 'pg_type'::regclass AND mode = 'AccessExclusiveLock');
END $$;

-- Locks last as long as their transaction, so each statement of a migration would check the tables of all before it. settled
-- has their versions. This leaves out those that are as they were, unless the statement names them or they are a partition,
-- a parent or a sequence of one that isn't.
CREATE FUNCTION drover.touched_anew(settled json, named oid[]) RETURNS oid[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off AS $$
DECLARE
    touched oid[] := drover.touched();
    same oid[];
    changed oid[];
BEGIN
    IF touched_anew.settled IS NULL THEN
        RETURN touched;
    END IF;
    same := ARRAY(
        SELECT key::int4::oid FROM (
            SELECT * FROM json_each_text(touched_anew.settled) INTERSECT SELECT * FROM json_each_text(drover.describe_versions(touched) -> 'relation')) kept
        EXCEPT SELECT unnest(drover.declared_tables())::oid);
    -- ATTACH names a table without changing it, and its other partitions stay as they are.
    changed := ARRAY(
        WITH RECURSIVE tree (relation) AS (
            (SELECT oid FROM pg_class WHERE oid = ANY (touched) AND relkind NOT IN ('i', 'I', 't') EXCEPT SELECT unnest(same))
            UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = relation)
        (SELECT relation FROM tree UNION SELECT unnest(named)) INTERSECT SELECT unnest(touched));
    RETURN changed || ARRAY(
        SELECT unnest(same) INTERSECT (
            SELECT confrelid FROM pg_constraint WHERE conrelid = ANY (changed)
            UNION SELECT relid::oid FROM unnest(changed) child, pg_partition_ancestors(child)
            UNION SELECT inhparent FROM pg_inherits WHERE inhrelid = ANY (changed)
            UNION SELECT objid FROM pg_depend
            WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY (changed) AND classid = 'pg_class'::regclass AND refobjsubid > 0));
END $$;

-- Follows drops, renames and new partitions. Returns the touched relations, with the tables that refer to new ones.
CREATE FUNCTION drover.follow_ddl(settled_before json, named oid[]) RETURNS oid[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    touched oid[] := drover.touched_anew(settled_before, named);
BEGIN
    PERFORM drover.forget_dropped();
    UPDATE drover.declared_routine SET name = proname FROM pg_proc p
    WHERE p.oid = routine AND proname <> name AND age(p.xmin) <= 0;
    UPDATE drover.placed_table SET key_column = drover.guarded_column(relation)
    WHERE relation = ANY (touched) AND key_column <> drover.guarded_column(relation);
    UPDATE drover.placed_table SET split_column = drover.split_column(relation)
    WHERE relation = ANY (touched) AND split_column <> drover.split_column(relation);
    INSERT INTO drover.placed_table (relation, keyspace_id, key_column, split_column)
    SELECT c.oid, root.keyspace_id, root.key_column, root.split_column
    FROM pg_class c JOIN drover.placed_table root ON root.relation = pg_partition_root(c.oid)
    WHERE c.oid = ANY (touched) AND c.relispartition AND NOT EXISTS (SELECT FROM drover.placed_table WHERE relation = c.oid);
    RETURN touched || ARRAY(
        SELECT conrelid FROM pg_constraint JOIN drover.placed_table ON relation = confrelid WHERE NOT settled);
END $$;

CREATE FUNCTION drover.mark_settled() RETURNS void LANGUAGE sql SECURITY DEFINER
BEGIN ATOMIC
    UPDATE drover.placed_table SET settled = true WHERE NOT settled;
END;

REVOKE EXECUTE ON FUNCTION drover.forget_dropped, drover.touched_anew FROM PUBLIC;

-- Runs as the client, after each change.
CREATE FUNCTION drover.settle(settled_before json, named oid[]) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    touched oid[] := drover.follow_ddl(settled_before, named);
    tables json;
BEGIN
    PERFORM drover.check_tables(touched, false);
    -- ALTER DOMAIN ... SET DEFAULT locks no table.
    PERFORM drover.check_domain_defaults(p.relation)
    FROM pg_type t
    JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = t.oid AND d.classid = 'pg_class'::regclass
    JOIN drover.table_placement p ON p.relation = d.objid
    WHERE t.typdefaultbin IS NOT NULL AND age(t.xmin) <= 0 AND p.kind = 'distributed' AND p.spread;
    tables := drover.describe_tables(touched);
    PERFORM drover.mark_settled();
    RETURN json_build_object('tables', tables, 'sequences', drover.describe_sequences(touched));
END $$;

CREATE FUNCTION drover.temporary_objects() RETURNS bigint LANGUAGE sql STABLE
RETURN (SELECT count(*) FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema());

-- What the names in a statement mean, under the caller's search_path.
CREATE FUNCTION drover.describe_targets(names text[]) RETURNS json LANGUAGE sql STABLE
RETURN json_build_object('temporaryObjects', drover.temporary_objects(), 'relations', ARRAY(
    SELECT json_build_object('oid', oid::int4, 'temporary', relpersistence = 't', 'owned', pg_has_role(relowner, 'USAGE'))
    FROM unnest(names) name JOIN pg_class ON oid = to_regclass(name)));

CREATE FUNCTION drover.slots_of(keyspace int, shard int) RETURNS int4multirange LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(range_agg(int4range(first_slot, last_slot, '[]')), '{}') FROM drover.slot_range
    WHERE keyspace_id = keyspace AND shard_id = shard);

-- SQL for "the catalog gives this row to that shard", for a table that has no guard yet.
CREATE FUNCTION drover.placed_on(placed regclass, shard int) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT drover.mapped_rows_sql(drover.describe_mapping(keyspace_id), drover.slots_of(keyspace_id, shard), quote_ident(key_column),
        drover.bucket_sql(relation, split_column, ''))
    FROM drover.placed_table WHERE relation = placed);

-- The qualified name that CREATE gives a relation, if one has it.
CREATE FUNCTION drover.created_as(schema name, name name, temporary boolean) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT qualified FROM format('%I.%I', CASE WHEN temporary THEN 'pg_temp' ELSE coalesce(schema, current_schema, '?') END, name) qualified
    WHERE to_regclass(qualified) IS NOT NULL);

-- CREATE TABLE for a table that has only columns, as CREATE TABLE AS makes it.
CREATE FUNCTION drover.plain_definition(relation regclass) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN (
    SELECT format('CREATE %s TABLE %s (%s) %s', CASE relpersistence WHEN 'u' THEN 'UNLOGGED' END, relation,
        (SELECT string_agg(format('%I %s %s', c->>'name', c->>'typeSql', 'COLLATE ' || (c->>'collationSql')), ', ' ORDER BY place)
         FROM unnest(drover.describe_columns(relation, false)) WITH ORDINALITY t (c, place)),
        (SELECT 'WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')' FROM pg_options_to_table(reloptions)))
    FROM pg_class WHERE oid = relation);
