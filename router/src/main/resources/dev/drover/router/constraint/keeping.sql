-- Makes, renews, fills and drops a shard's part of global indexes. Only the admin may create objects in drover_index. It
-- hands them to the table's owner, so that an index's expressions never run with more rights than the owner has.

CREATE TABLE drover.index_schema_lock ();

CREATE FUNCTION drover.require_owner(relation oid) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT pg_has_role(drover.caller(), (SELECT relowner FROM pg_class WHERE oid = relation), 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', relation::regclass);
    END IF;
END $$;

CREATE FUNCTION drover.index_objects(g drover.global_index) RETURNS TABLE (object text, owner oid, rights aclitem[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT 'TABLE ' || oid::regclass, relowner, relacl FROM pg_class WHERE oid = (g).entries
    UNION ALL
    SELECT 'FUNCTION ' || oid::regprocedure, proowner, proacl FROM pg_proc
    WHERE pronamespace = 'drover_index'::regnamespace AND proname = ANY (ARRAY(SELECT unnest('{keep_,apply_,find_,open_}'::text[]) || (g).id)::name[]);
END;

-- PostgreSQL gives an object only to a role that could have created it.
CREATE FUNCTION drover.give_index(g drover.global_index, new_owner regrole) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    lent boolean := NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)
        AND NOT has_schema_privilege(new_owner, 'drover_index', 'CREATE')
        AND EXISTS (SELECT FROM drover.index_objects(g) WHERE owner <> new_owner AND object !~ '\.open_');
    statement text;
BEGIN
    IF lent THEN
        LOCK drover.index_schema_lock;
        EXECUTE format('GRANT CREATE ON SCHEMA drover_index TO %s', new_owner);
    END IF;
    FOR statement IN
        SELECT format('ALTER %s OWNER TO %s', object, new_owner) FROM drover.index_objects(g) WHERE owner <> new_owner AND object !~ '\.open_'
        UNION ALL
        -- The admin's default privileges are meant for the application's objects.
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', object, grantee::regrole)
        FROM drover.index_objects(g), aclexplode(rights) WHERE grantee NOT IN (0, owner, new_owner)
        UNION ALL
        SELECT format(CASE WHEN object ~ '\.(apply|find)_' THEN 'GRANT EXECUTE ON %s TO PUBLIC' ELSE 'REVOKE ALL ON %s FROM PUBLIC' END, object)
        FROM drover.index_objects(g)
        UNION ALL
        SELECT format('GRANT EXECUTE ON FUNCTION drover_index.open_%s TO %s', g.id, new_owner)
    LOOP
        EXECUTE statement;
    END LOOP;
    IF lent THEN
        EXECUTE format('REVOKE CREATE ON SCHEMA drover_index FROM %s', new_owner);
    END IF;
END $$;

-- Changes whenever anything that keep_index makes would. Every DDL statement of a long migration asks for it again.
CREATE FUNCTION drover.index_digest(g drover.global_index) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    index oid := drover.index_named(g.relation, g.index_name);
BEGIN
    RETURN (
        SELECT encode(sha256(convert_to(concat(pg_get_indexdef(index), drover.guarded_column(c.oid), relowner, relpersistence, relrowsecurity, relispartition,
            ARRAY(SELECT concat(format_type(atttypid, -1), attcollation::regcollation) FROM pg_attribute
                  WHERE attrelid IN (index, c.oid) AND attnum > 0 AND (atttypid >= 16384 OR attcollation >= 16384) ORDER BY attrelid = index, attnum),
            ARRAY(SELECT tgenabled FROM pg_trigger WHERE tgrelid = c.oid AND tgname ~ format('^drover_index_(truncate_)?%s$', g.id))), 'UTF8')), 'hex')
        FROM pg_class c WHERE oid = g.relation);
END $$;

CREATE FUNCTION drover.keep_index(g drover.global_index) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    t pg_class := (SELECT pg_class FROM pg_class WHERE oid = g.relation);
    known drover.global_index := (SELECT k FROM drover.global_index k WHERE id = g.id);
BEGIN
    PERFORM drover.require_owner(g.relation);
    IF NOT pg_has_role(t.relowner, 'USAGE') THEN
        PERFORM drover.refuse(format('keep a global index on table %s', g.relation),
            format('Its owner is %s, and Drover''s admin is no member of that role.', t.relowner::regrole),
            format('Run GRANT %s TO %I, or give the table another owner.', t.relowner::regrole, current_user));
    ELSIF g.index_oid IS NULL OR known.relation <> g.relation THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('shard %s lacks index "%s" on table %s', (SELECT name FROM drover.this_shard), g.index_name, g.relation),
            HINT = 'Drop the index through a router, and create it again.';
    ELSIF known.id IS NULL THEN
        EXECUTE drover.entry_table_sql(g);
        g.entries := format('drover_index.entries_%s', g.id);
        INSERT INTO drover.global_index SELECT g.*;
        PERFORM drover.guard_table(g.entries, 'distributed', g.keyspace_id, 'locator');
        IF drover.is_home() THEN
            INSERT INTO drover.placed_table (relation, keyspace_id, key_column, settled) VALUES (g.entries, g.keyspace_id, 'locator', true);
        END IF;
    END IF;
    UPDATE drover.global_index SET index_name = g.index_name, index_oid = g.index_oid WHERE id = g.id RETURNING * INTO g;
    IF t.relpersistence <> (SELECT relpersistence FROM pg_class WHERE oid = g.entries) THEN
        EXECUTE format('ALTER TABLE %s SET %s', g.entries, CASE t.relpersistence WHEN 'u' THEN 'UNLOGGED' ELSE 'LOGGED' END);
    END IF;
    EXECUTE drover.index_functions(g);
    PERFORM drover.give_index(g, t.relowner);
    -- They name no column, as that would keep it from being dropped or retyped.
    EXECUTE format(
        'CREATE OR REPLACE TRIGGER drover_index_%1$s AFTER INSERT OR UPDATE OR DELETE ON %2$s FOR EACH ROW EXECUTE FUNCTION drover_index.keep_%1$s(); '
        'CREATE OR REPLACE TRIGGER drover_index_truncate_%1$s AFTER TRUNCATE ON %2$s EXECUTE FUNCTION drover_index.keep_%1$s()', g.id, g.relation);
    PERFORM drover.guard_uniques(g.relation);
    UPDATE drover.global_index SET digest = drover.index_digest(g) WHERE id = g.id;
END $$;

CREATE FUNCTION drover.drop_index(g drover.global_index) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    doomed text;
BEGIN
    PERFORM drover.require_owner(g.relation);
    FOR doomed IN SELECT object FROM drover.index_objects(g) ORDER BY object LOOP
        EXECUTE format('DROP %s CASCADE', doomed);
    END LOOP;
    DELETE FROM drover.index_changes WHERE xact = '0' AND entries = g.entries;
    DELETE FROM drover.global_index WHERE id = g.id;
END $$;

-- The plan is what drover.plan_indexes or drover.describe_global_indexes gives on the home shard.
CREATE FUNCTION drover.keep_indexes(sealed_plan json) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    plan json := drover.unseal_json('plan for global indexes', sealed_plan ->> 'sealed');
BEGIN
    PERFORM drover.define_keyspace(id, 'integer', ranges::json, (plan ->> 'epoch')::bigint)
    FROM json_to_recordset(plan -> 'keyspaces') k (id int, ranges text) WHERE id NOT IN (SELECT id FROM drover.guarded_keyspace);
    PERFORM drover.drop_index(g) FROM drover.global_index g WHERE id IN (SELECT json_array_elements_text(plan -> 'dropped')::int);
    PERFORM drover.keep_index(ROW(k.id, c.oid, k.index, drover.index_named(c.oid, k.index), NULL, "keyspaceId", "blockBase", "blockWidth", '', ready))
    FROM json_to_recordset(plan -> 'kept')
        k (id int, schema name, "table" name, index name, "keyspaceId" int, "blockBase" bigint, "blockWidth" bigint, ready boolean)
    JOIN pg_namespace n ON n.nspname = k.schema JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = k."table";
    IF drover.is_home() THEN
        PERFORM drover.forget_dropped();
    END IF;
END $$;

REVOKE EXECUTE ON FUNCTION drover.give_index, drover.keep_index, drover.drop_index FROM PUBLIC;

-- Filling ------------------------------------------------------------------------------------------------------------

-- Records an entry for each of this shard's rows: for this transaction to carry, or else as a list for fill_batch.
CREATE FUNCTION drover.list_entries(index_id int, for_later boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET DateStyle = ISO, YMD SET IntervalStyle = postgres SET TimeZone = UTC
SET bytea_output = hex SET lc_monetary = "C" SET standard_conforming_strings = on AS $$
DECLARE
    g drover.global_index := (SELECT k FROM drover.global_index k WHERE id = index_id);
    s drover.index_sql := drover.index_sql(g);
BEGIN
    IF pg_relation_size(g.relation) = 0 THEN
        RETURN;
    ELSIF current_setting('transaction_isolation') IN ('repeatable read', 'serializable')
        AND (SELECT age(xmin) > 0 FROM pg_attribute WHERE attrelid = g.relation AND attname = 'ctid')
    THEN
        PERFORM drover.refuse(format('build unique index "%s" in this transaction', g.index_name),
            'Its snapshot may not show all of the table''s rows.', 'Use isolation level READ COMMITTED.');
    ELSIF for_later THEN
        DELETE FROM drover.index_changes WHERE xact = '0' AND entries = g.entries;
    ELSE
        PERFORM drover.owe_entries(g.entries);
    END IF;
    PERFORM drover.over_all_rows(g.relation, format($sql$
        WITH listed AS (
            INSERT INTO drover.index_changes (xact, entries, change, slot, image)
            SELECT %1$L, %2$s, 2, drover.slot_of(%3$s), format('%%s', ROW(%3$s, key, %4$s%5$s)) FROM (%6$s) drover_entry)
        SELECT 1$sql$, CASE WHEN for_later THEN '0' ELSE pg_current_xact_id() END, g.entries::oid, s.locator, s.names,
        CASE WHEN s.nulls_equal THEN ', NULL' END, drover.entry_query(g, s, drover.owns_row_sql(g.relation))));
END $$;

-- Takes up the next thousand items of the list, and returns the position to go on from: 0 to start over, as some rows
-- were locked, and null when the list is empty. A row stays locked until its entry has committed, so its writers find the
-- entry. An item whose row has gone is dropped: any later row with its value has got an entry from the trigger.
CREATE FUNCTION drover.fill_batch(index_id int, after bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres SET lc_monetary = "C" SET array_nulls = on
SET standard_conforming_strings = on SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    g drover.global_index := (SELECT k FROM drover.global_index k WHERE id = index_id);
    s drover.index_sql := drover.index_sql(g);
    last bigint;
BEGIN
    IF g.id IS NULL OR NOT EXISTS (SELECT FROM drover.index_changes WHERE xact = '0' AND entries = g.entries) THEN
        RETURN NULL;
    END IF;
    PERFORM drover.owe_entries(g.entries);
    last := drover.over_all_rows(g.relation, format($sql$
        WITH drover_item AS MATERIALIZED (
            SELECT position, slot, image, image::%1$s AS entry FROM drover.index_changes
            WHERE xact = '0' AND entries = %2$s AND change = 2 AND position > %3$s ORDER BY position LIMIT 1000
        ), drover_seen AS MATERIALIZED (
            SELECT position, slot, image, EXISTS (%4$s) AS present, EXISTS (%4$s FOR SHARE SKIP LOCKED) AS locked
            FROM drover_item, LATERAL (SELECT (entry).*) drover_entry
        ), drover_taken AS (
            DELETE FROM drover.index_changes WHERE xact = '0' AND entries = %2$s AND change = 2
            AND position = ANY (ARRAY(SELECT position FROM drover_seen WHERE locked OR NOT present))
        ), drover_owed AS (
            INSERT INTO drover.index_changes (entries, change, slot, image) SELECT %2$s, 2, slot, image FROM drover_seen WHERE locked)
        SELECT max(position) FROM drover_seen$sql$, g.entries, g.entries::oid, after,
        drover.row_query(g, s) || ' AND drover_stored.key = drover_entry.key'));
    IF last IS NULL THEN
        PERFORM pg_sleep(0.05);
    END IF;
    RETURN coalesce(last, 0);
END $$;

CREATE FUNCTION drover.mark_index_ready(index_id int) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.require_owner(relation) FROM drover.global_index WHERE id = index_id;
    UPDATE drover.global_index SET ready = true WHERE id = index_id;
END $$;

-- Runs DDL that the home shard has written, with the caller's own rights.
CREATE FUNCTION drover.run_statements(statements json) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN SELECT json_array_elements_text(statements) LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- The shard would check this table's foreign key against rows that only the home shard has.
CREATE FUNCTION drover.reject_row_until_parent_is_placed() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.refuse(format('write to table "%s" yet', TG_TABLE_NAME),
        format('It has a foreign key to %s, whose rows only the home shard has.', TG_ARGV[0]),
        format('Call create_distributed_table or create_reference_table on %s.', TG_ARGV[0]));
END $$;

CREATE FUNCTION drover.trust_unique(index regclass, trusted boolean DEFAULT true) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF drover.call_counts_here('drover.trust_unique') THEN
        PERFORM drover.declare_trust(index, trusted);
    END IF;
END $$;
