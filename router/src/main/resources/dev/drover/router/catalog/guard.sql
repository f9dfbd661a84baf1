-- The guard: triggers with which a shard rejects rows that it doesn't own.
-- Only the admin says who owns a slot; a table's owner attaches the triggers, with no more rights than an owner has.

CREATE FUNCTION drover.slot_of(key bigint) RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hashint8extended(key, 1146244950) & 4095;
CREATE FUNCTION drover.slot_of(key uuid) RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN uuid_hash_extended(key, 1146244950) & 4095;
CREATE FUNCTION drover.slot_of(key text) RETURNS int LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hashtextextended(key, 1146244950) & 4095;

CREATE FUNCTION drover.widest_type(key_type text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN 'pg_catalog.' || CASE key_type WHEN 'integer' THEN 'int8' ELSE key_type END;

-- Makes keyspace_N_owns(key), which tests a constant bitmap, and keyspace_N_owner(slot), which explains a refusal.
-- ranges is a JSON array of {first_slot, last_slot, shard}.
CREATE FUNCTION drover.define_keyspace(keyspace_id int, key_type text, ranges json, epoch bigint) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bitmap text;
    owners text;
BEGIN
    SELECT string_agg(repeat((r.shard = s.name)::int::text, last_slot - first_slot + 1), '' ORDER BY first_slot),
           string_agg(format('WHEN slot <= %s THEN %L', last_slot, r.shard), ' ' ORDER BY first_slot)
    INTO bitmap, owners
    FROM json_to_recordset(ranges) r (first_slot int, last_slot int, shard text), drover.this_shard s;
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION drover.keyspace_%s_owns(key %s) RETURNS boolean LANGUAGE plpgsql STABLE AS %L',
        keyspace_id, drover.widest_type(key_type),
        format('BEGIN RETURN pg_catalog.get_bit(B%L, drover.slot_of(key)) OPERATOR(pg_catalog.=) 1; END', bitmap));
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION drover.keyspace_%s_owner(slot int) RETURNS text LANGUAGE sql STABLE '
        'RETURN format(''Its key is in slot %%s, whose owner is shard %%s at epoch %s.'', slot, CASE %s END)',
        keyspace_id, epoch, owners);
    EXECUTE format('GRANT EXECUTE ON FUNCTION drover.keyspace_%1$s_owns, drover.keyspace_%1$s_owner TO PUBLIC', keyspace_id);
END $$;

CREATE FUNCTION drover.forget_keyspace(keyspace_id int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    EXECUTE format('DROP FUNCTION IF EXISTS drover.keyspace_%1$s_owns, drover.keyspace_%1$s_owner', keyspace_id);
END $$;

REVOKE EXECUTE ON FUNCTION drover.define_keyspace, drover.forget_keyspace FROM PUBLIC;

-- PostgreSQL records the column that the guard depends on, and keeps that true through a rename.
CREATE FUNCTION drover.guarded_column(relation oid) RETURNS name LANGUAGE sql STABLE
RETURN (
    SELECT a.attname FROM pg_trigger t
    JOIN pg_depend d ON d.classid = 'pg_trigger'::regclass AND d.objid = t.oid AND d.refclassid = 'pg_class'::regclass
    JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
    WHERE t.tgrelid = relation AND t.tgname = 'drover_guard_update' LIMIT 1);

CREATE FUNCTION drover.reject_unowned_row() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key_column name := drover.guarded_column(TG_RELID);
    explanation text;
    slot int;
BEGIN
    EXECUTE format(
        'SELECT slot, drover.keyspace_%1$s_owner(slot) FROM drover.slot_of(CASE '
        'WHEN $3 = ''INSERT'' OR drover.keyspace_%1$s_owns(($1).%2$I) THEN ($2).%2$I ELSE ($1).%2$I END) slot',
        TG_ARGV[0], key_column)
    INTO slot, explanation USING coalesce(OLD, NEW), coalesce(NEW, OLD), TG_OP;
    IF slot IS NULL THEN
        RAISE not_null_violation USING SCHEMA = TG_TABLE_SCHEMA, TABLE = TG_TABLE_NAME, COLUMN = key_column,
            MESSAGE = format('null value in column "%s" of relation "%s", which is its shard key', key_column, TG_TABLE_NAME);
    END IF;
    RAISE SQLSTATE 'DR001' USING SCHEMA = TG_TABLE_SCHEMA, TABLE = TG_TABLE_NAME,
        MESSAGE = format('shard %s does not own this row of table "%s"', (SELECT name FROM drover.this_shard), TG_TABLE_NAME),
        DETAIL = explanation, HINT = 'Write through a Drover router.';
END $$;

CREATE FUNCTION drover.reject_row_away_from_home() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RAISE SQLSTATE 'DR001' USING SCHEMA = TG_TABLE_SCHEMA, TABLE = TG_TABLE_NAME,
        MESSAGE = format('shard %s does not own table "%s"', (SELECT name FROM drover.this_shard), TG_TABLE_NAME),
        DETAIL = 'The table is not distributed, so its owner is the home shard.', HINT = 'Write through a Drover router.';
END $$;

-- The home shard would check this table's foreign key against its own rows alone.
CREATE FUNCTION drover.reject_row_until_distributed() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.refuse(format('write to table "%s" yet', TG_TABLE_NAME),
        'It has a foreign key to a distributed table, and is not distributed itself.',
        'Call create_distributed_table on it, with the column that refers to the other table''s key.');
END $$;

-- The triggers that a table should have here. Row triggers go on leaves, so that a partition can be attached and detached.
CREATE FUNCTION drover.wanted_guards(partitioned boolean, kind text, keyspace_id int, key_column name)
RETURNS TABLE (name name, event text, action text, function regproc) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT 'drover_guard_' || lower(event), 'AFTER ' || event,
           format('ROW WHEN ((%s) IS NOT TRUE)', format(test, keyspace_id, key_column)), 'drover.reject_unowned_row'::regproc
    FROM (VALUES ('INSERT', 'drover.keyspace_%s_owns(NEW.%I)'), ('DELETE', 'drover.keyspace_%s_owns(OLD.%I)'),
                 ('UPDATE', 'drover.keyspace_%1$s_owns(OLD.%2$I) AND drover.keyspace_%1$s_owns(NEW.%2$I)')) t (event, test)
    WHERE kind = 'distributed' AND NOT partitioned
    UNION ALL
    SELECT 'drover_guard_update', 'AFTER UPDATE OF ' || quote_ident(key_column), 'STATEMENT WHEN (false)',
           'drover.reject_unowned_row'::regproc
    WHERE kind = 'distributed' AND partitioned
    UNION ALL
    SELECT 'drover_guard_home', 'BEFORE INSERT', 'ROW', 'drover.reject_row_away_from_home'::regproc
    WHERE kind IN ('local', 'waiting') AND NOT partitioned AND NOT drover.is_home()
    UNION ALL
    SELECT 'drover_guard_waiting', 'BEFORE INSERT', 'ROW', 'drover.reject_row_until_distributed'::regproc
    WHERE kind = 'waiting' AND NOT partitioned AND drover.is_home();
END;

CREATE FUNCTION drover.guard_table(relation regclass, kind text, keyspace_id int, key_column name) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    partitioned boolean := (SELECT relkind <> 'r' FROM pg_class WHERE oid = relation);
    guard record;
BEGIN
    FOR guard IN
        SELECT w.*, t.tgname, t.tgenabled
        FROM drover.wanted_guards(partitioned, kind, keyspace_id, key_column) w
        FULL JOIN (SELECT * FROM pg_trigger WHERE tgrelid = relation AND tgname ~ '^drover_guard_') t ON t.tgname = w.name
    LOOP
        IF guard.name IS NULL THEN
            EXECUTE format('DROP TRIGGER %I ON %s', guard.tgname, relation);
        ELSIF guard.tgname IS NULL THEN
            EXECUTE format('CREATE TRIGGER %I %s ON %s FOR EACH %s EXECUTE FUNCTION %s(%s)',
                guard.name, guard.event, relation, guard.action, guard.function, keyspace_id);
        ELSIF guard.tgenabled <> 'O' THEN
            EXECUTE format('ALTER TABLE %s ENABLE TRIGGER %I', relation, guard.name);
        END IF;
    END LOOP;
END $$;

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
            AS (schema name, name name, kind text, "keyspaceId" int, "keyColumn" name, leaf boolean, fresh boolean)
    LOOP
        IF t.relation IS NULL AND t.fresh THEN
            PERFORM drover.refuse(format('distribute table "%s"', t.name),
                format('Shard %s lacks it, or there it has another owner.', (SELECT name FROM drover.this_shard)),
                'Create tables through a router, with a statement of their own, so that every shard has them.');
        END IF;
        CONTINUE WHEN t.relation IS NULL;
        PERFORM drover.guard_table(t.relation, t.kind, t."keyspaceId", t."keyColumn");
        IF t.kind = 'reference' AND t.leaf AND (filled OR NOT t.fresh) THEN
            PERFORM drover.attach_reference(t.relation, CASE WHEN drover.is_home() THEN 'home' ELSE 'copy' END);
        END IF;
    END LOOP;
END $$;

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

-- One value computed over all of a leaf table's rows, whatever its policies hide from its owner.
CREATE FUNCTION drover.over_all_rows(relation regclass, query text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET extra_float_digits = 3 AS $$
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

-- Confines sequences to this shard's range of values. sequences is what drover.describe_sequences gives on the home shard.
CREATE FUNCTION drover.confine_sequences(sequences json) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    s record;
    used boolean;
BEGIN
    FOR s IN
        SELECT r.*, q.*, q.seqrelid::regclass AS sequence
        FROM json_to_recordset(sequences) r (schema name, name name, shard_id int, first_value bigint, last_value bigint, fresh boolean)
        JOIN drover.this_shard USING (shard_id)
        JOIN pg_sequence q ON q.seqrelid = drover.owned_relation(r.schema, r.name)
    LOOP
        IF NOT s.fresh THEN
            IF s.seqcycle OR s.seqincrement < 0 OR s.seqmax > s.last_value OR (s.shard_id <> 0 AND s.seqmin < s.first_value) THEN
                PERFORM drover.refuse(format('change the bounds or the direction of sequence %s', s.sequence),
                    'A distributed table takes values from it, so each shard keeps to a range of its own.',
                    'Leave MINVALUE, MAXVALUE and CYCLE as they are, and use setval() to skip values.');
            END IF;
        ELSIF s.shard_id = 0 THEN
            EXECUTE format('ALTER SEQUENCE %s MAXVALUE %s', s.sequence, s.last_value);
        ELSE
            EXECUTE format('SELECT is_called FROM %s', s.sequence) INTO used;
            IF used THEN
                PERFORM drover.refuse(format('fill existing rows from sequence %s', s.sequence),
                    'Each shard would give its rows the same values.',
                    'Add the column without a default, set the default to nextval(...), then fill it with UPDATE ... SET column = DEFAULT.');
            END IF;
            EXECUTE format('ALTER SEQUENCE %1$s MINVALUE %2$s MAXVALUE %3$s START %2$s RESTART', s.sequence, s.first_value, s.last_value);
        END IF;
    END LOOP;
END $$;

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
