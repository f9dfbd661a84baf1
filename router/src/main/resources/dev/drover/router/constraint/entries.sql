-- Changes to global indexes that a shard can't make by itself. An index's trigger records them here, and after the
-- statement the router carries them to the shards that own their slots, in the same transaction.

CREATE SCHEMA drover_index;
GRANT USAGE ON SCHEMA drover_index TO PUBLIC;

-- change: -2 the table was truncated, -1 remove the entry, 1 add it, 2 add it unless its row has it already. 0 marks a
-- transaction that owes changes. Rows last for their transaction, but for those of xact 0: a build's list of work.
CREATE UNLOGGED TABLE drover.index_changes (
    xact        xid8 NOT NULL DEFAULT pg_current_xact_id(),
    entries     oid NOT NULL,
    change      int NOT NULL,
    position    bigint NOT NULL DEFAULT drover.next_position(),
    slot        int NOT NULL DEFAULT 0,
    image       text,
    PRIMARY KEY (xact, entries, change, position)
);
ALTER TABLE drover.index_changes ENABLE ROW LEVEL SECURITY;
CREATE POLICY owner_of_index ON drover.index_changes USING (has_table_privilege(entries, 'TRIGGER'))
WITH CHECK (has_table_privilege(entries, 'TRIGGER') AND (pg_identify_object('pg_class'::regclass, entries, 0)).schema = 'drover_index');
GRANT SELECT, INSERT, DELETE ON drover.index_changes TO PUBLIC;

-- The shard's global indexes. Each is known by its local index, whose OID changes in REINDEX CONCURRENTLY.
CREATE TABLE drover.global_index (
    id          int PRIMARY KEY,
    relation    regclass NOT NULL,
    index_name  name NOT NULL,
    index_oid   regclass NOT NULL,
    entries     regclass NOT NULL UNIQUE,
    keyspace_id int NOT NULL,
    -- For a column that a sequence fills: the values above block_base fall in blocks, each of which one shard issues.
    block_base  bigint,
    block_width bigint,
    digest      text NOT NULL DEFAULT '',
    ready       boolean NOT NULL
);
CREATE INDEX ON drover.global_index (relation);
GRANT SELECT ON drover.global_index TO PUBLIC;

-- A router hears of the debt through this message, which no setting can turn off, and so needn't ask.
CREATE FUNCTION drover.owe_entries(entry_table regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM drover.index_changes WHERE xact = pg_current_xact_id() AND entries = entry_table AND change = 0) THEN
        -- The client may have said SET CONSTRAINTS ALL IMMEDIATE, which would leave the router no turn.
        SET CONSTRAINTS drover.entries_are_carried DEFERRED;
        INSERT INTO drover.index_changes (entries, change) VALUES (entry_table, 0);
        RAISE INFO SQLSTATE 'DR002' USING MESSAGE = 'a global index will be updated before commit';
    END IF;
END $$;

-- Under these settings text loses nothing, and equal entries look the same. A table's owner can define a cast to text.
CREATE FUNCTION drover.record_entry(entry_table regclass, change int, entry anyelement) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET DateStyle = ISO, YMD SET IntervalStyle = postgres
SET TimeZone = UTC SET extra_float_digits = 3 SET bytea_output = hex SET lc_monetary = "C" AS $$
BEGIN
    PERFORM drover.owe_entries(entry_table);
    INSERT INTO drover.index_changes (entries, change, slot, image)
    VALUES (entry_table, change, drover.slot_of(entry.locator), format('%s', entry));
END $$;

-- A move's stream carries no TRUNCATE.
CREATE FUNCTION drover.clear_entries(entry_table regclass) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (
        SELECT CASE WHEN EXISTS (SELECT FROM drover.moving_slots m WHERE m.keyspace_id = g.keyspace_id)
            THEN format('DELETE FROM %s WHERE drover.keyspace_%s_owns(locator)', entries, keyspace_id) ELSE format('TRUNCATE %s', entries) END
        FROM drover.global_index g WHERE entries = entry_table);
END $$;

CREATE FUNCTION drover.record_truncation(entry_table regclass, truncated regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.clear_entries(entry_table);
    DELETE FROM drover.index_changes WHERE xact = pg_current_xact_id() AND entries = entry_table AND change <> 0;
    -- Otherwise the router must tell the other shards, and learn that this one needn't be told.
    IF EXISTS (
        SELECT FROM drover.guarded_table t JOIN drover.guarded_keyspace k ON k.id = t.keyspace_id
        WHERE relation IN (entry_table, truncated) AND (EXISTS (SELECT FROM jsonb_array_elements(owners) owner WHERE NOT (owner->>0)::int4multirange <@ owned)
            OR k.id IN (SELECT keyspace_id FROM drover.moving_slots)))
    THEN
        PERFORM drover.owe_entries(entry_table);
        INSERT INTO drover.index_changes (entries, change) VALUES (entry_table, -2);
    END IF;
END $$;

-- Takes the transaction's changes of some indexes. Nested triggers don't fire in the order of the changes, so only each
-- entry's net change counts, and removals come first.
CREATE FUNCTION drover.net_entries(entry_tables oid[]) RETURNS TABLE (entries oid, change int, slot int, image text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    WITH taken AS (
        DELETE FROM drover.index_changes c WHERE c.xact = pg_current_xact_id() AND c.entries = ANY (entry_tables) RETURNING c.*)
    SELECT t.entries, (sign(sum(t.change)) * abs(t.change))::int, t.slot, t.image FROM taken t
    GROUP BY t.entries, abs(t.change), t.slot, t.image HAVING sum(t.change) <> 0
    ORDER BY 2, 1, 3, t.image COLLATE "C";
END $$;

-- Hands the changes over in sealed parcels, each good for one index and one login. The router sends a parcel to the owners
-- of its slots, and each applies its part. Code that a client runs through a router can't make this call.
CREATE FUNCTION drover.take_entries() RETURNS TABLE (index_id int, keyspace_id int, change int, size int, slots text, parcel text)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF current_query() IS DISTINCT FROM 'SELECT * FROM drover.take_entries()' THEN
        RAISE insufficient_privilege USING MESSAGE = 'only a router can carry the entries of a global index';
    END IF;
    RETURN QUERY
    SELECT g.id, g.keyspace_id, n.change, count(*)::int, string_agg(DISTINCT n.slot::text, ','),
           drover.seal_json(drover.parcel_purpose(g.id), json_build_object(
               'change', n.change, 'until', extract(epoch FROM clock_timestamp()) + 86400, 'images', json_agg(n.image ORDER BY n.place)))
    FROM (
        SELECT *, sum(length(image) + 100) OVER (ORDER BY place) / 65536 AS number
        FROM drover.net_entries(ARRAY(SELECT c.entries FROM drover.index_changes c WHERE c.xact = pg_current_xact_id() AND c.change = 0))
            WITH ORDINALITY net (entries, change, slot, image, place)) n
    JOIN drover.global_index g ON g.entries = n.entries
    GROUP BY n.change, g.id, n.number ORDER BY n.change, g.id, n.number;
END $$;

CREATE FUNCTION drover.parcel_purpose(index_id int) RETURNS text LANGUAGE sql STABLE
RETURN format('parcel of index %s for %s', index_id, session_user);

-- The changes in a parcel that a router has brought. Without one, those that this transaction has recorded here.
CREATE FUNCTION drover.entries_to_apply(entry_table regclass, opened json) RETURNS TABLE (change int, image text)
LANGUAGE plpgsql AS $$
BEGIN
    IF opened IS NULL THEN
        RETURN QUERY SELECT n.change, n.image FROM drover.net_entries(ARRAY[entry_table::oid]) n;
    ELSIF (opened ->> 'until')::numeric < extract(epoch FROM clock_timestamp()) THEN
        RAISE insufficient_privilege USING MESSAGE = 'these entries of a global index were recorded more than a day ago',
            HINT = 'Check the clocks of the shards.';
    ELSE
        change := opened ->> 'change';
        RETURN QUERY SELECT change, json_array_elements_text(opened -> 'images');
    END IF;
END $$;

-- Whether a user's code has fired the deferred trigger at hand by SET CONSTRAINTS, before a router has had its turn.
CREATE FUNCTION drover.is_fired_by_code() RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    callers text;
BEGIN
    GET DIAGNOSTICS callers = PG_CONTEXT;
    RETURN (SELECT line ~* '\mset\s+constraints\s' FROM string_to_table(callers, chr(10)) line WHERE line !~ 'drover\.' LIMIT 1) IS TRUE;
END $$;

-- The index whose changes must be settled now, if any. A debt that can wait is made anew, so that it fires again.
CREATE FUNCTION drover.index_in_debt(debt drover.index_changes) RETURNS int
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    owed int := (
        SELECT g.id FROM drover.index_changes c JOIN drover.global_index g ON g.entries = c.entries
        WHERE (c.xact, c.entries, c.change, c.position) = (pg_current_xact_id(), debt.entries, 0, debt.position));
BEGIN
    IF owed IS NULL OR NOT drover.is_fired_by_code() THEN
        RETURN owed;
    END IF;
    SET CONSTRAINTS drover.entries_are_carried DEFERRED;
    INSERT INTO drover.index_changes (entries, change) VALUES (debt.entries, 0);
    RETURN NULL;
END $$;

-- What no router has taken is applied here if this shard owns it, and otherwise stops the commit.
CREATE FUNCTION drover.settle_entries() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    index_id int := drover.index_in_debt(NEW);
BEGIN
    IF index_id IS NOT NULL THEN
        EXECUTE format('SELECT drover_index.apply_%s(NULL)', index_id);
    END IF;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER entries_are_carried AFTER INSERT ON drover.index_changes
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.change = 0) EXECUTE FUNCTION drover.settle_entries();
ALTER TABLE drover.index_changes ENABLE ALWAYS TRIGGER entries_are_carried;

CREATE FUNCTION drover.refuse_uncarried_entry(index_id int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM drover.refuse(format('commit a change to table %s that no router carried', relation),
        format('Other shards hold the entries of its unique index "%s".', index_name), 'Write to the table through a router, and not in a procedure that commits.')
    FROM drover.global_index WHERE id = index_id;
END $$;

-- PostgreSQL's own error, which shows the value only to those who may read it. A router that brought the entry is told
-- the slot of the row that has the value, in a field that it keeps from its client.
CREATE FUNCTION drover.reject_duplicate(index_id int, building boolean, parts text[], holder_slot int) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    i record;
    message text;
BEGIN
    SELECT index_name, nspname, relname,
           (SELECT string_agg(pg_get_indexdef(indexrelid, place, true), ', ' ORDER BY place)
            FROM generate_series(1, indnkeyatts) place) AS columns,
           (NOT relrowsecurity OR rolsuper OR rolbypassrls OR (pg_has_role(r.oid, relowner, 'USAGE') AND NOT relforcerowsecurity))
           AND (has_table_privilege(r.oid, c.oid, 'SELECT') OR NOT EXISTS (
               SELECT FROM unnest((indkey::int2[])[0:indnkeyatts - 1]) number
               WHERE has_column_privilege(r.oid, c.oid, number, 'SELECT') IS NOT TRUE)) AS readable
    INTO i
    FROM drover.global_index g JOIN pg_class c ON c.oid = g.relation JOIN pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_index ON indexrelid = drover.index_named(c.oid, index_name) JOIN pg_roles r ON r.oid = drover.caller()
    WHERE g.id = index_id;
    message := format(CASE WHEN building THEN 'could not create unique index "%s"'
        ELSE 'duplicate key value violates unique constraint "%s"' END, i.index_name);
    IF i.readable THEN
        RAISE unique_violation USING MESSAGE = message, SCHEMA = i.nspname, TABLE = i.relname, CONSTRAINT = i.index_name,
            DATATYPE = concat(holder_slot), DETAIL = format('Key (%s)=(%s) %s.', i.columns, array_to_string(parts, ', ', 'null'),
                CASE WHEN building THEN 'is duplicated' ELSE 'already exists' END);
    END IF;
    RAISE unique_violation USING MESSAGE = message, SCHEMA = i.nspname, TABLE = i.relname, CONSTRAINT = i.index_name,
        DATATYPE = concat(holder_slot);
END $$;

CREATE FUNCTION drover.index_named(relation oid, index_name name) RETURNS regclass LANGUAGE sql STABLE
RETURN (SELECT indexrelid FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = relation AND relname = index_name);
