-- The guard: triggers with which a shard rejects rows that it doesn't own.
-- Only the admin says who owns a slot; a table's owner attaches the triggers, with no more rights than an owner has.

-- owners only explains a refusal: it is an array of [slots, shard's name], in which the first match counts.
CREATE TABLE drover.guarded_keyspace (
    id       int PRIMARY KEY,
    key_type text NOT NULL,
    owned    int4multirange NOT NULL,
    owners   jsonb NOT NULL,
    epoch    bigint NOT NULL,
    mapping  jsonb NOT NULL
);

-- Slots whose rows are both here and on the peer. While they are armed, their gate overrules guarded_keyspace.owned.
CREATE TABLE drover.moving_slots (
    id          bigint PRIMARY KEY,
    keyspace_id int NOT NULL REFERENCES drover.guarded_keyspace ON DELETE CASCADE,
    slots       int4multirange NOT NULL,
    peer        text NOT NULL,
    armed       boolean NOT NULL DEFAULT false,
    -- The gate's term when it was last armed.
    armed_term  bigint
);
GRANT SELECT ON drover.guarded_keyspace, drover.moving_slots TO PUBLIC;

-- Makes the functions that the triggers call. keyspace_N_owns(key, bucket) tests a constant bitmap, and only for armed
-- slots asks their gate. It has the mapping within it, so that the two change at once. keyspace_N_rekeys also fails
-- for a row that enters a move's stream by an update.
CREATE FUNCTION drover.compile_guard(keyspace int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    k drover.guarded_keyspace := (SELECT g FROM drover.guarded_keyspace g WHERE id = keyspace);
    slot text := drover.mapped_slot_sql(k.mapping, 'key', 'bucket');
    type text := drover.widest_type(k.key_type);
    within text := '%s OPERATOR(pg_catalog.<@) %L::pg_catalog.int4multirange';
    definition text := 'CREATE OR REPLACE FUNCTION drover.keyspace_%s_%s(%s, bucket int DEFAULT NULL) RETURNS %s LANGUAGE plpgsql STABLE AS %L';
    gates text;
    entries text;
    bitmap text;
BEGIN
    SELECT string_agg(format('IF %s THEN RETURN (drover.pass_gate(%s, true, 0, 1000)).state OPERATOR(pg_catalog.=) ''open''; END IF; ',
               format(within, 'slot', slots), id), '') FILTER (WHERE armed),
           string_agg(format(' AND (%s OR NOT %s)', format(within, format('drover.keyspace_%s_slot(old_key, old_bucket)', keyspace), slots),
               format(within, format('drover.keyspace_%s_slot(key, bucket)', keyspace), slots)), '')
    INTO gates, entries FROM drover.moving_slots WHERE keyspace_id = keyspace;
    -- A slot past the bitmap's end is tested as its last bit, which is never set.
    SELECT string_agg((n <@ k.owned)::int::text, '' ORDER BY n) INTO bitmap FROM generate_series(0, coalesce(upper(k.owned), 0)) n;
    EXECUTE format(definition, keyspace, 'slot', 'key ' || type, 'int', format('BEGIN RETURN %s; END', slot));
    EXECUTE format(definition, keyspace, 'owns', 'key ' || type, 'boolean',
        format('%s BEGIN %s RETURN pg_catalog.get_bit(B%L, pg_catalog.int4smaller(%s, %s)) OPERATOR(pg_catalog.=) 1; END',
            CASE WHEN gates IS NOT NULL THEN format('DECLARE slot int := %s;', slot) END, gates, bitmap,
            CASE WHEN gates IS NULL THEN slot ELSE 'slot' END, length(bitmap) - 1));
    EXECUTE format(definition, keyspace, 'rekeys', format('old_key %1$s, key %1$s, old_bucket int DEFAULT NULL', type), 'boolean',
        format('BEGIN RETURN drover.keyspace_%1$s_owns(old_key, old_bucket) AND drover.keyspace_%1$s_owns(key, bucket)%2$s; END', keyspace, entries));
    EXECUTE format('GRANT EXECUTE ON FUNCTION drover.keyspace_%1$s_slot, drover.keyspace_%1$s_owns, drover.keyspace_%1$s_rekeys TO PUBLIC', keyspace);
END $$;

-- ranges is a JSON array of {first_slot, last_slot, shard}, and a null mapping is a new hashed keyspace's. Once a shard
-- knows a keyspace, only a gate changes which rows it owns. A further call renews the owners' names that its errors give,
-- and takes a later mapping, in which the same rows may be in new slots.
CREATE FUNCTION drover.define_keyspace(keyspace_id int, key_type text, ranges json, epoch bigint, mapping jsonb DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given drover.guarded_keyspace;
    in_use int4multirange;
BEGIN
    SELECT coalesce(range_agg(slots) FILTER (WHERE shard = s.name), '{}'), jsonb_agg(jsonb_build_array(slots::text, shard)), range_agg(slots)
    INTO given.owned, given.owners, in_use
    FROM (SELECT shard, range_agg(int4range(first_slot, last_slot, '[]')) AS slots
          FROM json_to_recordset(ranges) r (first_slot int, last_slot int, shard text) GROUP BY shard) r, drover.this_shard s;
    given.mapping := coalesce(mapping, jsonb_build_object('keyType', key_type)
        || '{"ranges": [], "keys": {}, "parts": {}, "version": 0, "splitSince": 0, "slotCount": 4096}');
    INSERT INTO drover.guarded_keyspace AS k VALUES (keyspace_id, key_type, given.owned, given.owners, define_keyspace.epoch, given.mapping)
    ON CONFLICT (id) DO UPDATE SET owners = excluded.owners, epoch = excluded.epoch WHERE k.epoch <= excluded.epoch;
    UPDATE drover.guarded_keyspace k
    SET mapping = given.mapping, owned = k.owned * in_use + given.owned * int4multirange(int4range((k.mapping ->> 'slotCount')::int, NULL))
    WHERE id = keyspace_id AND k.mapping -> 'version' < given.mapping -> 'version';
    PERFORM drover.commit_durably(), drover.compile_guard(keyspace_id);
END $$;

CREATE FUNCTION drover.forget_keyspace(keyspace_id int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET client_min_messages = warning AS $$
BEGIN
    EXECUTE format('DROP FUNCTION IF EXISTS drover.keyspace_%1$s_slot, drover.keyspace_%1$s_owns, drover.keyspace_%1$s_rekeys', keyspace_id);
    DELETE FROM drover.guarded_keyspace WHERE id = keyspace_id;
END $$;

REVOKE EXECUTE ON FUNCTION drover.compile_guard, drover.define_keyspace, drover.forget_keyspace FROM PUBLIC;

-- PostgreSQL records the columns that the guard depends on, and keeps that true through a rename.
CREATE FUNCTION drover.split_column(relation oid) RETURNS name LANGUAGE sql STABLE
RETURN (
    SELECT attname FROM pg_trigger JOIN pg_attribute ON (attrelid, attnum) = (tgrelid, tgattr[0])
    WHERE tgrelid = relation AND tgname = 'drover_guard_split');

CREATE FUNCTION drover.guarded_column(relation oid) RETURNS name LANGUAGE sql STABLE
RETURN (
    SELECT a.attname FROM pg_trigger t
    JOIN pg_depend d ON d.classid = 'pg_trigger'::regclass AND d.objid = t.oid AND d.refclassid = 'pg_class'::regclass
    JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
    WHERE t.tgrelid = relation AND t.tgname = 'drover_guard_update' AND a.attname IS DISTINCT FROM drover.split_column(relation)
    LIMIT 1);

CREATE VIEW drover.guarded_table AS
SELECT tgrelid::regclass AS relation, split_part(encode(tgargs, 'escape'), '\', 1)::int AS keyspace_id
FROM pg_trigger WHERE tgname = 'drover_guard_update';
GRANT SELECT ON drover.guarded_table TO PUBLIC;

-- A keyspace's tables on this shard: partitions, and those that are partitioned, too.
CREATE FUNCTION drover.guarded_tables(keyspace int) RETURNS SETOF regclass LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT relation FROM drover.guarded_table WHERE keyspace_id = keyspace ORDER BY relation;
END;

CREATE FUNCTION drover.mapping_of(relation regclass) RETURNS jsonb
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    mapping jsonb := (
        SELECT k.mapping FROM drover.guarded_table t JOIN drover.guarded_keyspace k ON k.id = t.keyspace_id
        WHERE t.relation = mapping_of.relation);
BEGIN
    IF mapping IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('table %s is not distributed', relation);
    END IF;
    RETURN mapping;
END $$;

-- SQL for a row's bucket; null if the table has no such column. A qualifier is empty, or what goes before a column's
-- name, such as "t.".
CREATE FUNCTION drover.bucket_sql(relation regclass, split_column name, qualifier text) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT drover.slot_sql(drover.key_type_of(atttypid), qualifier || quote_ident(attname)) FROM pg_attribute
    WHERE attrelid = relation AND attname = split_column);

-- SQL for the slot of a distributed table's row.
CREATE FUNCTION drover.row_slot_sql(relation regclass, qualifier text DEFAULT '') RETURNS text LANGUAGE sql STABLE
RETURN drover.mapped_slot_sql(drover.mapping_of(relation), qualifier || quote_ident(drover.guarded_column(relation)),
    drover.bucket_sql(relation, drover.split_column(relation), qualifier));

-- SQL for "this table's row is in these slots", on any shard, and valid in a publication's row filter.
CREATE FUNCTION drover.rows_in(relation regclass, slots int4multirange, qualifier text DEFAULT '') RETURNS text
LANGUAGE sql STABLE
RETURN drover.mapped_rows_sql(drover.mapping_of(relation), slots, qualifier || quote_ident(drover.guarded_column(relation)),
    drover.bucket_sql(relation, drover.split_column(relation), qualifier));

-- SQL that calls keyspace_N_owns or keyspace_N_slot on a table's row. It stays true when the mapping changes.
CREATE FUNCTION drover.guard_call_sql(relation regclass, function text, qualifier text) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT format('drover.keyspace_%s_%s(%s%I%s)', keyspace_id, function, qualifier, drover.guarded_column(t.relation),
        ', ' || drover.bucket_sql(t.relation, drover.split_column(t.relation), qualifier))
    FROM drover.guarded_table t WHERE t.relation = guard_call_sql.relation);

-- SQL for "this shard owns the row".
CREATE FUNCTION drover.owns_row_sql(relation regclass, qualifier text DEFAULT '') RETURNS text LANGUAGE sql STABLE
RETURN drover.guard_call_sql(relation, 'owns', qualifier);

-- The same test for code that outlives a change of the table's split column. Its cost has PostgreSQL ask it last.
CREATE FUNCTION drover.owns_row(relation regclass, place tid) RETURNS boolean
LANGUAGE plpgsql STABLE COST 100000 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owned boolean;
BEGIN
    EXECUTE format('SELECT %s FROM ONLY %s WHERE ctid = $1', drover.owns_row_sql(relation), relation) INTO owned USING place;
    RETURN owned;
END $$;

CREATE FUNCTION drover.explain_slot(keyspace int, slot int) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(
        (SELECT format('Its key is in slot %s, which is changing hands between this shard and shard %s after epoch %s.', slot, peer, k.epoch)
         FROM drover.moving_slots WHERE keyspace_id = keyspace AND armed AND slot <@ slots),
        (SELECT format('Its key is in slot %s, whose owner is shard %s at epoch %s.', slot, owner->>1, k.epoch)
         FROM jsonb_array_elements(k.owners) WITH ORDINALITY o (owner, place)
         WHERE slot <@ (owner->>0)::int4multirange ORDER BY place LIMIT 1))
    FROM drover.guarded_keyspace k WHERE id = keyspace);

-- Logical replication makes an INSERT of an update that enters its filter, and then lacks the unchanged TOAST values.
CREATE FUNCTION drover.reject_unowned_row() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    key_column name := drover.guarded_column(TG_RELID);
    owned boolean;
    rekeyed boolean;
    slot int;
BEGIN
    EXECUTE format(
        'SELECT owned, %3$s <> %4$s, slot FROM (VALUES (1, %1$s, %3$s), (2, %2$s, %4$s)) image (place, owned, slot) '
        'ORDER BY owned IS TRUE, place LIMIT 1',
        drover.owns_row_sql(TG_RELID, '($1).'), drover.owns_row_sql(TG_RELID, '($2).'),
        drover.guard_call_sql(TG_RELID, 'slot', '($1).'), drover.guard_call_sql(TG_RELID, 'slot', '($2).'))
    INTO owned, rekeyed, slot USING coalesce(OLD, NEW), coalesce(NEW, OLD);
    IF slot IS NULL THEN
        RAISE not_null_violation USING SCHEMA = TG_TABLE_SCHEMA, TABLE = TG_TABLE_NAME, COLUMN = key_column,
            MESSAGE = format('null value in column "%s" of relation "%s", which is its shard key', key_column, TG_TABLE_NAME);
    ELSIF owned AND rekeyed THEN
        IF (SELECT pg_relation_size(nullif(reltoastrelid, 0)) FROM pg_class WHERE oid = TG_RELID) > 0 THEN
            PERFORM drover.refuse(format('change the key of a row of table "%s" to one that is being moved', TG_TABLE_NAME),
                'The move would lose the row''s large values.', 'Delete the row and insert it again, or wait for the move to finish.');
        END IF;
        RETURN NULL;
    END IF;
    RAISE SQLSTATE 'DR001' USING SCHEMA = TG_TABLE_SCHEMA, TABLE = TG_TABLE_NAME,
        MESSAGE = format('shard %s does not own this row of table "%s"', (SELECT name FROM drover.this_shard), TG_TABLE_NAME),
        DETAIL = drover.explain_slot(TG_ARGV[0]::int, slot), HINT = 'Write through a Drover router.';
END $$;

-- A router sends TRUNCATE to every shard. On one shard alone it would empty a part of the table.
CREATE FUNCTION drover.reject_partial_truncate() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM drover.backend WHERE pid = pg_backend_pid() AND registered_at >= (
            SELECT coalesce(backend_start, '-infinity') FROM pg_stat_get_activity(pg_backend_pid())))
        AND (EXISTS (SELECT FROM drover.moving_slots WHERE keyspace_id = TG_ARGV[0]::int) OR EXISTS (
            SELECT FROM drover.guarded_keyspace, jsonb_array_elements(owners) owner
            WHERE id = TG_ARGV[0]::int AND NOT (owner->>0)::int4multirange <@ owned))
    THEN
        RAISE SQLSTATE 'DR001' USING SCHEMA = TG_TABLE_SCHEMA, TABLE = TG_TABLE_NAME,
            MESSAGE = format('shard %s does not own all of table "%s"', (SELECT name FROM drover.this_shard), TG_TABLE_NAME),
            DETAIL = 'Other shards hold rows of it.', HINT = 'Run TRUNCATE through a Drover router.';
    END IF;
    RETURN NULL;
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
CREATE FUNCTION drover.wanted_guards(relation regclass, partitioned boolean, kind text, keyspace_id int, key_column name, split_column name)
RETURNS TABLE (name name, event text, action text, function text) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT 'drover_guard_' || lower(event), 'AFTER ' || event,
           format('ROW WHEN ((%s) IS NOT TRUE)', format(test, keyspace_id, key_column,
               ', ' || drover.bucket_sql(relation, split_column, 'OLD.'), ', ' || drover.bucket_sql(relation, split_column, 'NEW.'),
               CASE WHEN split_column IS NOT NULL THEN format(' AND OLD.%1$I = NEW.%1$I', split_column) END)),
           'drover.reject_unowned_row'
    FROM (VALUES ('INSERT', 'drover.keyspace_%s_owns(NEW.%I%4$s)'), ('DELETE', 'drover.keyspace_%s_owns(OLD.%I%3$s)'),
                 ('UPDATE', 'CASE WHEN OLD.%2$I = NEW.%2$I%5$s THEN drover.keyspace_%1$s_owns(NEW.%2$I%4$s) '
                            'ELSE drover.keyspace_%1$s_rekeys(OLD.%2$I, NEW.%2$I%3$s%4$s) END')) t (event, test)
    WHERE kind = 'distributed' AND NOT partitioned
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
        FULL JOIN (SELECT * FROM pg_trigger WHERE tgrelid = relation AND tgname ~ '^drover_guard_') t ON t.tgname = w.name
    LOOP
        IF guard.name IS NULL THEN
            EXECUTE format('DROP TRIGGER %I ON %s', guard.tgname, relation);
        ELSIF guard.tgname IS NULL OR outdated THEN
            EXECUTE format('CREATE OR REPLACE TRIGGER %I %s ON %s FOR EACH %s EXECUTE FUNCTION %s(%s)',
                guard.name, guard.event, relation, guard.action, guard.function, keyspace_id);
        ELSIF guard.tgenabled <> 'O' THEN
            EXECUTE format('ALTER TABLE %s ENABLE TRIGGER %I', relation, guard.name);
        END IF;
    END LOOP;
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
