-- What a schema change needs in order to check and carry a table's rows, as its owner.

-- Switches off what would act on rows that only change shards, and returns the SQL that switches it on again.
CREATE FUNCTION drover.suspend_behavior(relation regclass) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    off text;
    back_on text;
BEGIN
    SELECT string_agg(disable, ', '), string_agg(enable, ', ') INTO off, back_on FROM (
        SELECT 'DISABLE ' || object, 'ENABLE ' || CASE mode WHEN 'A' THEN 'ALWAYS ' WHEN 'R' THEN 'REPLICA ' ELSE '' END || object
        FROM (SELECT format('TRIGGER %I', tgname), tgenabled FROM drover.user_trigger WHERE tgrelid = relation
              UNION ALL SELECT format('RULE %I', rulename), ev_enabled FROM pg_rewrite WHERE ev_class = relation) o (object, mode)
        WHERE mode <> 'D'
        UNION ALL
        SELECT 'NO FORCE ROW LEVEL SECURITY', 'FORCE ROW LEVEL SECURITY' FROM pg_class
        WHERE oid = relation AND relforcerowsecurity) actions (disable, enable);
    IF off IS NULL THEN
        RETURN NULL;
    END IF;
    EXECUTE format('ALTER TABLE %s %s', relation, off);
    RETURN format('ALTER TABLE %s %s', relation, back_on);
END $$;

-- One value computed over all of a leaf table's rows, whatever its policies hide from its owner. Those of other
-- tables still apply, as the query may also use the owner's rows of drover.index_changes.
CREATE FUNCTION drover.over_all_rows(relation regclass, query text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = on SET extra_float_digits = 3 AS $$
DECLARE
    hidden boolean := row_security_active(relation);
    answer text;
BEGIN
    IF hidden THEN
        EXECUTE format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', relation);
    END IF;
    EXECUTE query INTO answer;
    IF hidden THEN
        EXECUTE format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', relation);
    END IF;
    RETURN answer;
END $$;

CREATE FUNCTION drover.has_rows(relation regclass, condition text DEFAULT 'true') RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN EXISTS (
    SELECT FROM (SELECT relid FROM pg_partition_tree(relation) UNION SELECT relation) t (leaf)
    WHERE CASE WHEN pg_relation_size(leaf) > 0 THEN
        drover.over_all_rows(leaf, format('SELECT EXISTS (SELECT FROM ONLY %s WHERE %s)', leaf, condition))::boolean END);

CREATE FUNCTION drover.checksum(relation regclass) RETURNS text LANGUAGE sql SET search_path = pg_catalog, pg_temp
RETURN drover.over_all_rows(relation, format(
    'SELECT coalesce(sum(hashtextextended(ROW(t.*)::text, 0)), 0) FROM ONLY %s t', relation));

-- The columns that COPY reads and writes.
CREATE FUNCTION drover.copied_columns(relation regclass) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(string_agg(quote_ident(attname), ', ' ORDER BY attnum), '') FROM pg_attribute
    WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND attgenerated = '');

-- DDL locks what it changes, so the locks say what this transaction may have changed.
CREATE FUNCTION drover.touched() RETURNS oid[] LANGUAGE sql
RETURN ARRAY(
    SELECT DISTINCT relation FROM pg_locks
    WHERE pid = pg_backend_pid() AND relation >= 16384
      AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock', 'SIReadLock'));

-- A DO block runs on every shard, and the tables that it creates get their guards only afterwards.
CREATE FUNCTION drover.require_new_tables_empty() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    unguarded regclass;
BEGIN
    FOR unguarded IN
        SELECT o.oid FROM unnest(drover.touched()) touched JOIN drover.outline o ON o.oid = touched
        WHERE relkind = 'r' AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = o.oid AND tgname ~ '^drover_')
    LOOP
        IF drover.has_rows(unguarded) THEN
            PERFORM drover.refuse(format('fill table %s in the DO block that creates it', unguarded),
                'The block runs on every shard, and each would get the rows.', 'Insert the rows after the block.');
        END IF;
    END LOOP;
END $$;
