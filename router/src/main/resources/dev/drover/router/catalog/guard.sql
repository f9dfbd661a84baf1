-- The guard: triggers with which a shard rejects rows that it doesn't own. Only the admin says who owns a slot.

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

CREATE FUNCTION drover.guard_functions(keyspace int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN format('drover.keyspace_%1$s_slot, drover.keyspace_%1$s_owns, drover.keyspace_%1$s_rekeys, drover.keyspace_%1$s_leaves, '
    'drover.keyspace_%1$s_lacks, drover.keyspace_%1$s_hashes', keyspace);

-- A bit for each hash, set if every key that has it is in one of the slots. Keys in ranges have none.
CREATE FUNCTION drover.hashes_within(mapping jsonb, slots int4multirange) RETURNS bytea LANGUAGE sql STABLE
RETURN (
    SELECT string_agg(set_byte('\x00', 0, bits), '' ORDER BY place)
    FROM (
        SELECT hash / 8, bit_or((mapping -> 'ranges' = '[]' AND hash <@ slots AND hash NOT IN (
            SELECT shared FROM drover.own_keys(mapping) WHERE NOT int4range(slot, slot + parts) <@ slots))::int << hash % 8)
        FROM generate_series(0, 4095) hash GROUP BY 1) bytes (place, bits));

-- Makes the functions that the triggers call. keyspace_N_owns(key, bucket) tests a constant bitmap, and only for armed
-- slots asks their gate. It has the mapping within it, so that the two change at once. keyspace_N_rekeys also fails
-- for a row that enters a move's stream by an update. keyspace_N_lacks(key) is "keyspace_N_owns(key) IS NOT TRUE" as one
-- call without defaults, since each statement parses and plans a trigger's WHEN anew. keyspace_N_hashes gives the hashes
-- for which keyspace_N_owns is sure to be true. It is IMMUTABLE so that a WHEN asks once for each statement, and a cached
-- plan once until the function is replaced. Nothing that stores its answer may call it.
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
    in_bitmap text;
    gated int4multirange;
BEGIN
    SELECT string_agg(format('IF %s THEN RETURN (drover.pass_gate(%s, true, 0, 1000)).state OPERATOR(pg_catalog.=) ''open''; END IF; ',
               format(within, 'slot', slots), id), '') FILTER (WHERE armed),
           string_agg(format(' AND (%s OR NOT %s)', format(within, format('drover.keyspace_%s_slot(old_key, old_bucket)', keyspace), slots),
               format(within, format('drover.keyspace_%s_slot(key, bucket)', keyspace), slots)), ''),
           coalesce(range_agg(slots) FILTER (WHERE armed), '{}')
    INTO gates, entries, gated FROM drover.moving_slots WHERE keyspace_id = keyspace;
    -- A slot past the bitmap's end is tested as its last bit, which is never set.
    SELECT format('pg_catalog.get_bit(B%L, pg_catalog.int4smaller(%%s, %s)) OPERATOR(pg_catalog.=) 1',
        string_agg((n <@ k.owned)::int::text, '' ORDER BY n), max(n))
    INTO in_bitmap FROM generate_series(0, coalesce(upper(k.owned), 0)) n;
    EXECUTE format(definition, keyspace, 'slot', 'key ' || type, 'int', format('BEGIN RETURN %s; END', slot));
    EXECUTE format(definition, keyspace, 'owns', 'key ' || type, 'boolean',
        format('%s BEGIN %s RETURN %s; END', CASE WHEN gates IS NOT NULL THEN format('DECLARE slot int := %s;', slot) END, gates,
            format(in_bitmap, CASE WHEN gates IS NULL THEN slot ELSE 'slot' END)));
    EXECUTE format('CREATE OR REPLACE FUNCTION drover.keyspace_%s_lacks(key %s) RETURNS boolean LANGUAGE plpgsql STABLE AS %L', keyspace, type,
        format('BEGIN RETURN (%s) IS NOT TRUE; END', CASE WHEN gates IS NULL AND k.mapping -> 'keys' = '{}' THEN format(in_bitmap, slot)
            ELSE format('drover.keyspace_%s_owns(key)', keyspace) END));
    EXECUTE format(definition, keyspace, 'rekeys', format('old_key %1$s, key %1$s, old_bucket int DEFAULT NULL', type), 'boolean',
        format('BEGIN RETURN drover.keyspace_%1$s_owns(old_key, old_bucket) AND drover.keyspace_%1$s_owns(key, bucket)%2$s; END', keyspace, entries));
    -- Whether a router is to carry the row away. As one call it costs an update that names the key least.
    EXECUTE format(definition, keyspace, 'leaves', format('old_key %1$s, key %1$s, old_bucket int DEFAULT NULL', type), 'boolean',
        format($code$BEGIN
            IF pg_catalog.current_setting('drover.carrying', true) OPERATOR(pg_catalog.=) 'on' THEN
                IF pg_catalog.current_setting('drover.vacating', true) OPERATOR(pg_catalog.<>) ''
                    AND (old_key OPERATOR(pg_catalog.<>) key OR old_bucket OPERATOR(pg_catalog.<>) bucket)
                THEN
                    PERFORM drover.note_vacated_key(drover.spelling(old_key));
                END IF;
                RETURN NOT drover.keyspace_%1$s_owns(key, bucket) AND drover.keyspace_%1$s_owns(old_key, old_bucket);
            END IF;
            RETURN false;
        END$code$, keyspace));
    EXECUTE format('CREATE OR REPLACE FUNCTION drover.keyspace_%s_hashes() RETURNS bytea LANGUAGE plpgsql IMMUTABLE AS %L', keyspace,
        format('BEGIN RETURN pg_catalog.decode(%L, ''hex''); END', encode(drover.hashes_within(k.mapping, k.owned - gated), 'hex')));
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', drover.guard_functions(keyspace));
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
    EXECUTE 'DROP FUNCTION IF EXISTS ' || drover.guard_functions(keyspace_id);
    DELETE FROM drover.guarded_keyspace WHERE id = keyspace_id;
END $$;

REVOKE EXECUTE ON FUNCTION drover.compile_guard, drover.define_keyspace, drover.forget_keyspace FROM PUBLIC;

-- PostgreSQL records the columns that the guard depends on, and keeps that true through a rename.
CREATE FUNCTION drover.split_column(relation oid) RETURNS name LANGUAGE sql STABLE
RETURN (
    SELECT attname FROM pg_trigger JOIN pg_attribute ON (attrelid, attnum) = (tgrelid, tgattr[0])
    WHERE tgrelid = relation AND tgname = 'drover_guard_split');

-- It has no join, whose order would be wrong while a migration outgrows the catalogs' statistics.
CREATE FUNCTION drover.guarded_column(relation oid) RETURNS name LANGUAGE sql STABLE
RETURN (
    SELECT attname FROM pg_attribute
    WHERE attrelid = relation AND attname IS DISTINCT FROM (SELECT drover.split_column(relation)) AND attnum = ANY (ARRAY(
        SELECT refobjsubid FROM pg_depend
        WHERE classid = 'pg_trigger'::regclass AND refclassid = 'pg_class'::regclass AND refobjid = relation
          AND objid = (SELECT oid FROM pg_trigger WHERE tgrelid = relation AND tgname = 'drover_guard_update')))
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

-- SQL for a test of a hashable key that needs no call of PL/pgSQL. Where it fails, keyspace_N_owns may still be true.
CREATE FUNCTION drover.surely_owns_sql(keyspace int, key_type text, key text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN format('pg_catalog.get_bit(drover.keyspace_%s_hashes(), pg_catalog.int8and(%s, ''4095''))::boolean',
    keyspace, drover.whole_hash_sql(key_type, key));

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

-- Logical replication makes an INSERT of an update that enters its filter, and then lacks the unchanged TOAST
-- values, unless they were written again (uniques.sql).
CREATE FUNCTION drover.reject_unowned_row() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owned boolean;
    rekeyed boolean;
    slot int;
BEGIN
    IF TG_OP <> 'DELETE' AND drover.has_left(TG_RELID, NEW.ctid) THEN
        RETURN NULL;
    END IF;
    EXECUTE format(
        'SELECT owned, %3$s <> %4$s, slot FROM (VALUES (1, %1$s, %3$s), (2, %2$s, %4$s)) image (place, owned, slot) '
        'ORDER BY owned IS TRUE, place LIMIT 1',
        drover.owns_row_sql(TG_RELID, '($1).'), drover.owns_row_sql(TG_RELID, '($2).'),
        drover.guard_call_sql(TG_RELID, 'slot', '($1).'), drover.guard_call_sql(TG_RELID, 'slot', '($2).'))
    INTO owned, rekeyed, slot USING coalesce(OLD, NEW), coalesce(NEW, OLD);
    IF slot IS NULL THEN
        RAISE not_null_violation USING SCHEMA = TG_TABLE_SCHEMA, TABLE = TG_TABLE_NAME, COLUMN = drover.guarded_column(TG_RELID),
            MESSAGE = format('null value in column "%s" of relation "%s", which is its shard key', drover.guarded_column(TG_RELID), TG_TABLE_NAME);
    ELSIF owned AND rekeyed THEN
        IF drover.has_large_values(TG_RELID) AND NOT drover.writes_whole_rows(TG_RELID) THEN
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
