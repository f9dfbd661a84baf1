-- What a shard does as it joins the cluster, is weighed, and leaves.

-- Applies the changes that are staged for one table while this shard copies it. False if a row to delete isn't there.
CREATE FUNCTION drover.catch_up(leaf regclass) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    columns text := drover.copied_columns(leaf);
    deleted bigint := 0;
    to_delete bigint := (SELECT count(old_image) FROM drover.reference_changes);
BEGIN
    IF to_delete > 0 THEN
        EXECUTE format(
            'WITH wanted_%s AS MATERIALIZED (SELECT position AS n, old_image::%s AS r FROM drover.reference_changes '
            'WHERE old_image IS NOT NULL) DELETE FROM ONLY %2$s WHERE ctid = ANY (ARRAY(SELECT place FROM (%s) found))',
            leaf::oid, leaf, drover.reference_search(leaf));
        GET DIAGNOSTICS deleted = ROW_COUNT;
    END IF;
    IF deleted = to_delete THEN
        EXECUTE format(
            'INSERT INTO %s %s OVERRIDING SYSTEM VALUE SELECT %s FROM '
            'unnest(ARRAY(SELECT new_image::%1$s FROM drover.reference_changes WHERE new_image IS NOT NULL))',
            leaf, '(' || nullif(columns, '') || ')', columns);
    END IF;
    DELETE FROM drover.reference_changes;
    RETURN deleted = to_delete;
END $$;

-- SQL for the bytes that a row takes, with its header.
CREATE FUNCTION drover.row_size_sql(relation regclass) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT '28::bigint ' || string_agg(format('+ coalesce(pg_column_size(%I), 0)', attname), ' ') FROM pg_attribute
    WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND attgenerated <> 'v');

-- The bytes of a keyspace's rows on this shard, by slot, from a sample of about 64 MB. Dead rows and indexes don't count.
CREATE FUNCTION drover.slot_sizes(keyspace int) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off AS $$
DECLARE
    leaves regclass[] := ARRAY(
        SELECT t FROM drover.guarded_tables(keyspace) t JOIN pg_class c ON c.oid = t WHERE relkind = 'r');
    fraction float8 := least(1, 64e6 / (SELECT sum(pg_relation_size(leaf)) + 1 FROM unnest(leaves) leaf));
    sizes json;
BEGIN
    IF leaves <> '{}' THEN
        EXECUTE format(
            'SELECT json_object_agg(slot, bytes) FROM (SELECT slot, (sum(size) / $1)::bigint AS bytes FROM (%s) sampled (slot, size) '
            'WHERE slot IS NOT NULL GROUP BY slot) slots',
            (SELECT string_agg(format('SELECT %s, %s FROM ONLY %s TABLESAMPLE SYSTEM (100 * $1)', drover.row_slot_sql(leaf),
                 drover.row_size_sql(leaf), leaf), ' UNION ALL ')
             FROM unnest(leaves) leaf))
        INTO sizes USING fraction;
    END IF;
    RETURN coalesce(sizes, '{}');
END $$;

-- The users' tables that have Drover's triggers.
CREATE VIEW drover.marked_table AS
SELECT DISTINCT o.relation FROM drover.outline o JOIN pg_trigger t ON tgrelid = o.oid JOIN pg_proc p ON p.oid = tgfoid
WHERE pronamespace = 'drover'::regnamespace AND o.relation !~ '^drover_index\.';

CREATE FUNCTION drover.unmark_table(relation regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.attach_reference(relation, 'none');
    PERFORM drover.guard_table(relation, 'none', NULL, NULL);
END $$;

-- Takes Drover out of a database that owns no rows, with its copies of the reference tables. The users' schema stays.
CREATE FUNCTION drover.retire() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
DECLARE
    copies regclass[] := ARRAY(SELECT tgrelid FROM pg_trigger WHERE tgname = 'drover_reference_guard');
    copy regclass;
    resume text;
BEGIN
    PERFORM drover.end_gathering();
    FOREACH copy IN ARRAY copies LOOP
        PERFORM set_config('session_replication_role', 'replica', true), drover.attach_reference(copy, 'none');
        resume := drover.suspend_behavior(copy);
        EXECUTE format('DELETE FROM ONLY %s', copy);
        EXECUTE coalesce(resume, '');
    END LOOP;
    EXECUTE (SELECT 'DROP ROUTINE ' || string_agg(oid::regprocedure::text, ', ') FROM drover.unqualified_call);
    DROP SCHEMA IF EXISTS drover_index, drover CASCADE;
END $$;

REVOKE EXECUTE ON FUNCTION drover.catch_up, drover.slot_sizes, drover.retire FROM PUBLIC;
