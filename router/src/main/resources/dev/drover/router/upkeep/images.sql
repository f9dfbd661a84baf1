-- Images of schema drover: its tables' rows and its sequences as JSON, with names in place of OIDs. A backup has one of
-- each shard, and each shard keeps one of the catalog. They hold the cluster's secrets.

CREATE TABLE drover.catalog_copy (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    epoch    bigint NOT NULL,
    taken_at timestamptz NOT NULL,
    image    json NOT NULL
);

-- The tables that belong in an image, each after those that it refers to. Those named here speak of running processes and
-- of one server. An unlogged table is never in it.
CREATE VIEW drover.lasting_table AS
WITH RECURSIVE chain (relation, root, depth) AS (
    SELECT oid, relname, 0 FROM pg_class
    WHERE relnamespace = 'drover'::regnamespace AND relkind = 'r' AND relpersistence = 'p' AND relname NOT IN (
        'announcement', 'barred_router', 'catalog_copy', 'commit_decision', 'departure', 'in_doubt_report', 'move_marker',
        'narrow_epoch', 'router', 'standing_note')
    UNION
    SELECT conrelid, root, depth + 1 FROM chain JOIN pg_constraint ON confrelid = relation AND conrelid <> relation
    WHERE depth < 20)
SELECT relation::regclass, relname, max(depth) AS depth, bool_or(root IN ('job', 'backup_record')) AS is_history
FROM chain JOIN pg_class c ON c.oid = relation WHERE relpersistence = 'p' GROUP BY 1, 2;

-- The columns that name an object. A function is stored by its plain OID, which pg_upgrade allows.
CREATE FUNCTION drover.naming_columns(relation regclass) RETURNS TABLE (name name, type text) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT attname, CASE atttypid WHEN 'oid'::regtype THEN 'regprocedure' ELSE atttypid::regtype::text END FROM pg_attribute
    WHERE attrelid = relation AND attnum > 0 AND (atttypid::regtype::text ~ '^reg[a-z]+$' OR (attname, atttypid) = ('routine', 'oid'::regtype));
END;

CREATE FUNCTION drover.export_image(with_history boolean) RETURNS json
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres SET extra_float_digits = 3
SET TimeZone = UTC SET jit = off AS $$
DECLARE
    t record;
    rows jsonb;
    tables jsonb := '{}';
BEGIN
    FOR t IN SELECT * FROM drover.lasting_table WHERE with_history OR NOT is_history LOOP
        EXECUTE format('SELECT coalesce(jsonb_agg(to_jsonb(t) || jsonb_build_object(%s)), ''[]'') FROM %s t',
            (SELECT string_agg(format('%L, t.%1$I::%s::text', name, type), ', ') FROM drover.naming_columns(t.relation)), t.relation)
        INTO rows;
        tables := tables || jsonb_build_object(t.relname, rows);
    END LOOP;
    RETURN json_build_object('tables', tables, 'sequences', (
        SELECT json_object_agg(sequencename, last_value ORDER BY sequencename) FROM pg_sequences
        WHERE schemaname = 'drover' AND last_value IS NOT NULL AND sequencename !~ '_position_seq$|^set_aside_|^reference_log_switch$'));
END $$;

-- Replaces the rows of the tables that the image has. What it names and this database lacks gets OID 0, as does what had
-- been dropped, whose name is a number. Sequences only go forward.
CREATE FUNCTION drover.import_image(image json) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres SET jit = off AS $$
DECLARE
    tables jsonb := image -> 'tables';
    t record;
BEGIN
    FOR t IN SELECT * FROM drover.lasting_table WHERE tables ? relname ORDER BY depth DESC LOOP
        EXECUTE format('DELETE FROM %s', t.relation);
    END LOOP;
    FOR t IN SELECT * FROM drover.lasting_table WHERE tables ? relname ORDER BY depth LOOP
        CONTINUE WHEN tables -> t.relname = '[]';
        EXECUTE format(
            'INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM jsonb_populate_recordset(NULL::%1$s, '
            '(SELECT jsonb_agg(item || jsonb_build_object(%3$s)) FROM jsonb_array_elements($1) item)) ON CONFLICT DO NOTHING',
            t.relation, drover.copied_columns(t.relation), (
                SELECT string_agg(format(
                    '%1$L, CASE WHEN item ->> %1$L ~ ''^(-|\d+)$'' THEN 0 WHEN item ->> %1$L <> '''' THEN coalesce(to_%2$s(item ->> %1$L)::oid, 0) END',
                    name, type), ', ')
                FROM drover.naming_columns(t.relation)))
        USING tables -> t.relname;
    END LOOP;
    PERFORM setval(sequence, greatest(value::bigint, pg_sequence_last_value(sequence)))
    FROM json_each_text(nullif(image ->> 'sequences', 'null')::json), to_regclass('drover.' || quote_ident(key)) sequence;
    PERFORM drover.compile_guard(id) FROM drover.guarded_keyspace;
END $$;

-- Ends some moves on this shard, whatever state they are in; their streams must be gone. Of their slots, it then owns
-- those that are given. Returns the slots of which it holds rows that are now to be deleted, in the same transaction.
CREATE FUNCTION drover.abandon_moves(ids bigint[], keyspace int, given int4multirange) RETURNS int4multirange
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    freed int4multirange;
BEGIN
    PERFORM drover.commit_durably();
    UPDATE drover.gate g SET state = CASE WHEN m.slots <@ given THEN 'open' ELSE 'away' END
    FROM drover.moving_slots m WHERE m.id = g.id AND m.id = ANY (ids) AND keyspace_id = keyspace;
    WITH ended AS (DELETE FROM drover.moving_slots WHERE id = ANY (ids) AND keyspace_id = keyspace RETURNING slots)
    SELECT coalesce(range_agg(slots), '{}') INTO freed FROM ended;
    UPDATE drover.guarded_keyspace SET owned = owned - freed + freed * given WHERE id = keyspace;
    DELETE FROM drover.spoilt_move WHERE id = ANY (ids);
    RETURN freed - given - drover.slots_on_the_move(keyspace);
END $$;

-- The slots that this shard has handed over in these moves, and of which it still holds rows: all of them, as up to date
-- as the stream back left them, or with whole => false perhaps only what a clean-up has left.
CREATE FUNCTION drover.handed_over_slots(ids bigint[], keyspace int, whole boolean) RETURNS int4multirange LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(range_agg(slots), '{}') FROM drover.moving_slots m JOIN drover.gate g USING (id)
    WHERE id = ANY (ids) AND keyspace_id = keyspace AND state = 'away' AND term > 0 AND (NOT whole OR id NOT IN (SELECT id FROM drover.spoilt_move)
        AND EXISTS (SELECT pubname::text FROM pg_publication WHERE pubname = 'drover_move_' || m.id
                    UNION ALL SELECT subname FROM pg_subscription WHERE subname = format('drover_move_%s_back', m.id))));

-- Of these slots, those that a later mapping has made, and in which this shard has rows by that mapping.
CREATE FUNCTION drover.new_slots_with_rows(keyspace int, later jsonb, slots int4multirange) RETURNS int4multirange LANGUAGE sql
RETURN (
    SELECT coalesce(range_agg(int4range(slot, slot + 1)), '{}')
    FROM drover.guarded_keyspace, generate_series((mapping ->> 'slotCount')::int, (later ->> 'slotCount')::int - 1) slot
    WHERE id = keyspace AND CASE WHEN slot <@ slots THEN EXISTS (
        SELECT FROM drover.moving_tables(keyspace) t WHERE drover.has_rows(t, drover.rows_under(t, later, int4multirange(int4range(slot, slot + 1))))) END);

-- The keys and ranges that were on other shards in this shard's time, and that a later mapping has folded into these slots.
CREATE FUNCTION drover.folded_in(keyspace int, later jsonb, slots int4multirange) RETURNS SETOF text LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT concat_ws(' ', what, CASE WHEN drover.tags_are_hashes(later) THEN 'with hash' END, tag)
    FROM drover.guarded_keyspace, drover.claimed_slots(id) held, drover.slots_in_use(later) in_use, LATERAL (
        SELECT 'key', mapping -> 'keys', mapping -> 'parts'
        UNION ALL
        SELECT 'the range from', coalesce(jsonb_object_agg(range ->> 'from', range -> 'slot'), '{}'), '{}'
        FROM jsonb_array_elements(mapping -> 'ranges') range WHERE range ->> 'from' IS NOT NULL) former (what, firsts, widths),
        drover.own_keys(later || jsonb_build_object('keys', firsts, 'parts', widths))
    WHERE id = keyspace AND NOT slot <@ in_use AND NOT int4range(slot, slot + parts) <@ held
      AND coalesce(CASE what WHEN 'key' THEN (later -> 'keys' ->> tag)::int END, shared) <@ slots
    ORDER BY 1;
END;

-- This shard's mappings, each with its tables' split columns.
CREATE VIEW drover.guarded_mapping AS
SELECT id AS keyspace_id, mapping, (
    SELECT coalesce(jsonb_object_agg(o.relation, drover.split_column(t)), '{}')
    FROM drover.guarded_tables(id) t JOIN drover.outline o ON o.oid = t) AS split_columns
FROM drover.guarded_keyspace;

-- Owns again what it has handed over in these moves, which are about to be abandoned.
CREATE FUNCTION drover.take_back_slots(ids bigint[], keyspace int, taken int4multirange) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT drover.commit_durably();
    UPDATE drover.gate SET state = 'open'
    WHERE id IN (SELECT id FROM drover.moving_slots WHERE id = ANY (ids) AND keyspace_id = keyspace AND slots <@ taken);
    UPDATE drover.guarded_keyspace SET owned = owned + taken WHERE id = keyspace;
END;

-- Deletes rows with no trigger, rule or foreign key acting on it.
CREATE FUNCTION drover.purge_rows(leaf regclass, condition text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
    resume text;
    deleted bigint;
BEGIN
    IF NOT drover.has_rows(leaf, condition) THEN
        RETURN 0;
    END IF;
    resume := CASE WHEN EXISTS (SELECT FROM drover.replica_behavior(leaf)) THEN drover.suspend_behavior(leaf) END;
    PERFORM set_config('session_replication_role', 'replica', true);
    EXECUTE format('DELETE FROM ONLY %s WHERE %s', leaf, condition);
    GET DIAGNOSTICS deleted = ROW_COUNT;
    PERFORM set_config('session_replication_role', 'origin', true);
    EXECUTE coalesce(resume, '');
    RETURN deleted;
END $$;

REVOKE EXECUTE ON FUNCTION drover.export_image, drover.import_image, drover.abandon_moves, drover.take_back_slots,
    drover.purge_rows FROM PUBLIC;
