-- A move's rows on one shard: which they are, how many, and how they go.

CREATE FUNCTION drover.moving_tables(keyspace int) RETURNS SETOF regclass LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT t FROM drover.guarded_tables(keyspace) t JOIN pg_class c ON c.oid = t WHERE relkind = 'r' ORDER BY t::text COLLATE "C";
END;

-- Partitions and child tables that were made without a router. They have no guard, so a move would leave their rows behind.
CREATE FUNCTION drover.unguarded_children(keyspace int) RETURNS SETOF regclass LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT inhrelid::regclass FROM pg_inherits WHERE inhparent IN (SELECT drover.guarded_tables(keyspace)::oid)
    EXCEPT SELECT drover.guarded_tables(keyspace) ORDER BY 1;
END;

-- The types of a table's columns, and those that they are made of.
CREATE FUNCTION drover.types_within(relation regclass) RETURNS SETOF pg_type LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH RECURSIVE used (type) AS (
        SELECT atttypid FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
        UNION
        SELECT part FROM used JOIN pg_type t ON t.oid = type, LATERAL (
            SELECT typelem UNION SELECT typbasetype UNION SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0
            UNION SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) parts (part))
    SELECT t FROM pg_type t WHERE oid IN (TABLE used);
END;

-- In binary, a value of regclass or its kin is an OID, which means something else on another server.
CREATE FUNCTION drover.describe_moving_tables(keyspace int, slots int4multirange) RETURNS json
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN to_json(ARRAY(
    SELECT json_build_object('table', t::text, 'columns', drover.copied_columns(t), 'condition', drover.rows_in(t, slots),
        'group', drover.row_slot_sql(t), 'binary', NOT EXISTS (
            SELECT FROM drover.types_within(t) WHERE typsend = 0 OR typreceive = 0 OR (oid < 16384 AND typname ~ '^reg')))
    FROM drover.moving_tables(keyspace) t));

CREATE FUNCTION drover.moving_outline(keyspace int) RETURNS SETOF text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
    SELECT format('%s (%s)', t, (
        SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
            CASE WHEN attgenerated <> '' THEN 'generated' END), ', ' ORDER BY attname)
        FROM pg_attribute WHERE attrelid = t AND attnum > 0 AND NOT attisdropped))
    FROM drover.moving_tables(keyspace) t;
END;

-- What fires under session_replication_role = replica, and so would act a second time on rows that only change shards.
CREATE FUNCTION drover.replica_behavior(relation regclass) RETURNS SETOF text LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT format('TRIGGER %I', tgname) FROM drover.user_trigger WHERE tgrelid = relation AND tgenabled IN ('A', 'R')
    UNION ALL
    SELECT format('RULE %I', rulename) FROM pg_rewrite WHERE ev_class = relation AND ev_enabled IN ('A', 'R');
END;

-- Before rows are copied into a table. Until the transaction ends, its owner can give it no further check or index.
CREATE FUNCTION drover.lock_for_copy(t regclass) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('LOCK ONLY %s IN ROW EXCLUSIVE MODE', t);
    PERFORM drover.require_trusted_code('move these slots', ARRAY[t]);
END $$;

-- From a sample of about a thousand pages of each table.
CREATE FUNCTION drover.estimate_move(keyspace int, slots int4multirange) RETURNS json
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    t regclass;
    percent float8;
    seen float8;
    moving float8;
    row_count float8 := 0;
    bytes float8 := 0;
    with_indexes float8 := 0;
BEGIN
    FOR t IN SELECT drover.moving_tables(keyspace) LOOP
        percent := least(100, 100 * 8e6 / greatest(pg_relation_size(t), 1));
        EXECUTE format('SELECT count(*), count(*) FILTER (WHERE %s) FROM ONLY %s TABLESAMPLE SYSTEM (%s)',
            drover.rows_in(t, slots), t, percent) INTO seen, moving;
        row_count := row_count + moving * 100 / percent;
        bytes := bytes + pg_table_size(t) * moving / greatest(seen, 1);
        with_indexes := with_indexes + pg_total_relation_size(t) * moving / greatest(seen, 1);
    END LOOP;
    RETURN json_build_object('rows', row_count::bigint, 'bytes', bytes::bigint, 'extraBytes', with_indexes::bigint);
END $$;

CREATE FUNCTION drover.other_publications(keyspace int) RETURNS SETOF name LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT pubname FROM pg_publication WHERE pubname !~ '^drover_move_' AND EXISTS (
        SELECT FROM pg_get_publication_tables(pubname::text) WHERE relid IN (SELECT drover.guarded_tables(keyspace)::oid));
END;

-- Marks what this session writes, if anyone else reads the tables' changes. Returns whether it does.
CREATE FUNCTION drover.take_origin(origin text, keyspace int) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM drover.other_publications(keyspace)) THEN
        RETURN false;
    ELSIF NOT EXISTS (SELECT FROM pg_replication_origin WHERE roname = origin) THEN
        PERFORM pg_replication_origin_create(origin);
    END IF;
    PERFORM pg_replication_origin_session_setup(origin);
    RETURN true;
END $$;

CREATE FUNCTION drover.drop_origin(origin text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_replication_origin WHERE roname = origin) THEN
        PERFORM pg_replication_origin_drop(origin);
    END IF;
END $$;

-- Deletes the copies that meet a condition. It fails unless this shard has given the slots up, or never had them, and no
-- stream would carry the deletions to their owner.
CREATE FUNCTION drover.delete_copies(move_id bigint, relation regclass, condition text) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    copies int4multirange;
    deleted bigint;
BEGIN
    EXECUTE format('LOCK %s IN ROW EXCLUSIVE MODE', relation);
    SELECT slots INTO copies FROM drover.moving_slots m JOIN drover.guarded_keyspace k ON k.id = keyspace_id
    WHERE m.id = move_id AND NOT armed AND NOT slots && owned
      AND NOT EXISTS (SELECT FROM pg_publication WHERE pubname ~ format('^drover_move_%s(_back)?$', move_id))
    FOR SHARE OF m;
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('the rows of move %s are still in use here', move_id);
    ELSIF EXISTS (SELECT FROM drover.replica_behavior(relation)) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format(
            'deleting the copies in table %s would fire a trigger or rule that is enabled ALWAYS or for REPLICA', relation);
    END IF;
    PERFORM drover.require_safe_planning(format('delete the copies in table %s', relation), relation);
    EXECUTE format('DELETE FROM ONLY %s WHERE %s AND %s', relation, condition, drover.rows_in(relation, copies));
    GET DIAGNOSTICS deleted = ROW_COUNT;
    RETURN deleted;
END $$;

REVOKE EXECUTE ON FUNCTION drover.estimate_move, drover.take_origin, drover.drop_origin, drover.delete_copies FROM PUBLIC;
