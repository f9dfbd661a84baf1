-- Changes to a keyspace's mapping. None moves a row: it carves new slots out of one, or folds some into one, on the shard
-- that owns them all and while no move has them. So a router, a transaction or a guard with an older mapping still finds
-- every row's owner, and a move brings all of them up to date before it copies anything.

CREATE FUNCTION drover.keyspace_of_table(table_name regclass) RETURNS drover.keyspace
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    keyspace drover.keyspace := (
        SELECT k FROM drover.placed_table p JOIN drover.keyspace k ON k.id = p.keyspace_id WHERE p.relation = table_name);
BEGIN
    IF keyspace.id IS NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = format('table %s is not distributed', table_name);
    END IF;
    RETURN keyspace;
END $$;

-- The slot of a key's hash or range.
CREATE FUNCTION drover.shared_slot(keyspace int, key text) RETURNS int
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    k drover.keyspace := (SELECT this FROM drover.keyspace this WHERE id = keyspace);
    slot int;
BEGIN
    EXECUTE 'SELECT ' || drover.shared_slot_sql(jsonb_build_object('keyType', k.key_type, 'ranges', drover.describe_ranges(keyspace)), '$1')
    INTO slot USING key;
    RETURN slot;
END $$;

CREATE FUNCTION drover.tag_in(keyspace int, key text) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT drover.key_tag(key_type, ranged, key) FROM drover.keyspace this WHERE id = keyspace);

-- How many slots a key has to itself; null if it has none.
CREATE FUNCTION drover.own_parts(keyspace int, key text) RETURNS int LANGUAGE sql STABLE
RETURN (SELECT parts FROM drover.placed_key WHERE keyspace_id = keyspace AND tag = (SELECT drover.tag_in(keyspace, own_parts.key)));

-- The slots that hold a key's rows.
CREATE FUNCTION drover.key_slots(keyspace int, key text) RETURNS int4multirange LANGUAGE sql STABLE STRICT
RETURN int4multirange(coalesce(
    (SELECT int4range(slot, slot + parts) FROM drover.placed_key
     WHERE keyspace_id = keyspace AND tag = (SELECT drover.tag_in(keyspace, key_slots.key))),
    (SELECT int4range(slot, slot + 1) FROM drover.shared_slot(keyspace, key) slot)));

CREATE FUNCTION drover.owner_of(keyspace int, slot int) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT shard FROM (SELECT * FROM drover.slots WHERE keyspace_id = owner_of.keyspace AND first_slot <= slot ORDER BY first_slot DESC LIMIT 1) run
    WHERE slot <= last_slot);

-- Of a split key, this gives the slot that has the tables without a split column.
CREATE FUNCTION drover.locate(table_name regclass, key text, OUT slot int, OUT shard text) LANGUAGE sql STABLE STRICT
BEGIN ATOMIC
    SELECT slot, drover.owner_of(k.id, slot) FROM drover.keyspace_of_table(table_name) k, lower(drover.key_slots(k.id, key)) slot;
END;

CREATE FUNCTION drover.locate(table_name regclass, key bigint, OUT slot int, OUT shard text) LANGUAGE sql STABLE STRICT
BEGIN ATOMIC
    SELECT * FROM drover.locate(table_name, key::text);
END;

-- A join on the range of slots would compare every key with every run, of which there can be thousands.
CREATE VIEW drover.placed_keys AS
SELECT k.name AS keyspace, CASE WHEN key = tag OR has_column_privilege('drover.placed_key'::regclass, 'key', 'SELECT') THEN key END AS key,
       part, slot + part AS slot, drover.owner_of(keyspace_id, slot + part) AS shard, keyspace_id, tag
FROM drover.placed_key JOIN drover.keyspace k ON k.id = keyspace_id, generate_series(0, parts - 1) part;

CREATE VIEW drover.ranges AS
SELECT k.name AS keyspace, position, lowest AS from_key, lead(lowest) OVER (PARTITION BY id ORDER BY position) AS below_key,
       slot, drover.owner_of(id, slot) AS shard, keyspace_id
FROM drover.key_range JOIN drover.keyspace k ON k.id = keyspace_id;

GRANT SELECT ON drover.placed_keys, drover.ranges TO PUBLIC;

-- A move that has some of the slots, or their copies.
CREATE FUNCTION drover.move_on(keyspace int, wanted int4multirange) RETURNS bigint LANGUAGE sql STABLE
RETURN (
    SELECT min(id) FROM (SELECT id, keyspace_id, slots FROM drover.open_move UNION ALL SELECT id, keyspace_id, slots FROM drover.transit) m
    WHERE keyspace_id = keyspace AND slots && wanted);

-- No move starts on the keyspace, and no slot changes hands, until the transaction ends.
CREATE FUNCTION drover.lock_mapping(keyspace int) RETURNS drover.keyspace
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    k drover.keyspace;
BEGIN
    PERFORM drover.require_fresh_snapshots();
    SELECT * INTO k FROM drover.keyspace this WHERE id = keyspace FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('keyspace %s does not exist', keyspace);
    ELSIF keyspace IN (SELECT keyspace_id FROM drover.global_index) THEN
        PERFORM drover.refuse(format('place single keys of keyspace "%s"', k.name), 'It is a global index.', 'Move its slots.');
    END IF;
    PERFORM drover.publish();
    RETURN k;
END $$;

-- Makes a new version, in which rows pass among these slots. It has so many further slots, and lacks the retired ones.
-- Returns the first new slot.
CREATE FUNCTION drover.renumber(keyspace int, affected int4multirange, added int, retired int4multirange) RETURNS int
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owners int[] := ARRAY(
        SELECT DISTINCT shard_id FROM drover.slot_range WHERE keyspace_id = keyspace AND int4range(first_slot, last_slot, '[]') && affected);
    rival bigint := drover.move_on(keyspace, affected);
    first int;
BEGIN
    IF rival IS NOT NULL THEN
        RAISE object_in_use USING MESSAGE = format('move %s is still at work on slots %s', rival, drover.format_slots(affected)),
            HINT = 'Finish or cancel it first.';
    ELSIF cardinality(owners) <> 1 THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('slots %s are not on one shard', drover.format_slots(affected)),
            HINT = 'A move of them has failed, or another has parted them again. See "drover moves", and try again.';
    END IF;
    UPDATE drover.keyspace this SET version = version + 1, slot_count = slot_count + added WHERE id = keyspace
    RETURNING slot_count - added INTO first;
    IF first + added > 100000 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'a keyspace can make at most 100,000 slots in its life';
    END IF;
    WITH changed AS (
        DELETE FROM drover.slot_range
        WHERE keyspace_id = keyspace AND shard_id = owners[1] AND (last_slot = first - 1 OR int4range(first_slot, last_slot, '[]') && retired)
        RETURNING int4range(first_slot, last_slot, '[]') AS run)
    INSERT INTO drover.slot_range
    SELECT keyspace, lower(run), upper(run) - 1, owners[1]
    FROM unnest((SELECT coalesce(range_agg(run), '{}') FROM changed) + int4multirange(int4range(first, first + added)) - retired) run;
    RETURN first;
END $$;

-- Gives a key so many slots of its own, or with 0 puts it back in that of its hash or range.
CREATE FUNCTION drover.give_slots(keyspace int, typed text, wanted int) RETURNS int4multirange
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    spelt text := drover.key_text((drover.lock_mapping(keyspace)).key_type, typed);
    present int4multirange := drover.key_slots(keyspace, spelt);
    own_tag text := drover.tag_in(keyspace, spelt);
    had int := coalesce(drover.own_parts(keyspace, spelt), 0);
    shared int := drover.shared_slot(keyspace, spelt);
    first int;
BEGIN
    IF spelt IS NULL OR octet_length(spelt) > 1000 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'a key with a slot of its own must not be null, or longer than 1,000 bytes';
    ELSIF had = wanted THEN
        UPDATE drover.placed_key SET key = spelt WHERE keyspace_id = keyspace AND tag = own_tag AND key IS NULL;
        RETURN present;
    END IF;
    first := drover.renumber(keyspace, CASE wanted WHEN 0 THEN present + int4multirange(int4range(shared, shared + 1)) ELSE present END,
        wanted, CASE had WHEN 0 THEN '{}' ELSE present END);
    DELETE FROM drover.placed_key WHERE keyspace_id = keyspace AND tag = own_tag;
    INSERT INTO drover.placed_key SELECT keyspace, own_tag, first, wanted, spelt WHERE wanted > 0;
    RETURN drover.key_slots(keyspace, spelt);
END $$;

-- Returns the key's own slot, which is on the shard that has its rows. Of a split key's, it returns the first.
CREATE FUNCTION drover.isolate_key(keyspace_id int, key text) RETURNS int LANGUAGE sql
RETURN lower(drover.give_slots(keyspace_id, key, (SELECT upper(slots) - lower(slots) FROM drover.key_slots(keyspace_id, key) slots)));

-- Ranges ---------------------------------------------------------------------------------------------------------------

CREATE FUNCTION drover.require_few_ranges(keyspace int) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF (SELECT count(*) > 1024 OR max(octet_length(lowest)) > 1000 FROM drover.key_range WHERE keyspace_id = keyspace) THEN
        RAISE program_limit_exceeded USING MESSAGE = 'a keyspace can have 1,024 ranges, with bounds of up to 1,000 bytes',
            HINT = 'Join old ones with "drover range merge".';
    END IF;
END $$;

-- The bounds may come in any order.
CREATE FUNCTION drover.start_ranges(k drover.keyspace, split_at text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM unnest(split_at) bound WHERE bound IS NULL) THEN
        RAISE null_value_not_allowed USING MESSAGE = 'split_at must not hold a null';
    END IF;
    EXECUTE format(
        'INSERT INTO drover.key_range SELECT $1, row_number() OVER w - 1, row_number() OVER w, drover.spelling(bound) '
        'FROM (SELECT %s FROM unnest($2) typed UNION SELECT NULL) bounds (bound) WINDOW w AS (ORDER BY bound NULLS FIRST)',
        drover.typed_sql(jsonb_build_object('keyType', k.key_type), 'typed')) USING k.id, split_at;
    PERFORM drover.require_few_ranges(k.id);
    UPDATE drover.keyspace this SET version = 1, slot_count = (SELECT count(*) FROM drover.key_range WHERE keyspace_id = k.id) WHERE id = k.id;
END $$;

CREATE FUNCTION drover.range_of(keyspace int, key text) RETURNS drover.key_range LANGUAGE sql STABLE
RETURN (SELECT r FROM drover.key_range r WHERE keyspace_id = keyspace AND slot = (SELECT drover.shared_slot(keyspace, key)));

-- The slot of the range below the one that has the key.
CREATE FUNCTION drover.slot_below(keyspace int, key text) RETURNS int LANGUAGE sql STABLE
RETURN (SELECT slot FROM drover.key_range WHERE keyspace_id = keyspace AND position = (SELECT (drover.range_of(keyspace, key)).position - 1));

-- Starts a range at a key, given in its spelling, unless one starts there.
CREATE FUNCTION drover.add_bound(keyspace int, bound text) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old drover.key_range := drover.range_of((drover.lock_mapping(keyspace)).id, bound);
BEGIN
    IF old.lowest IS DISTINCT FROM bound THEN
        UPDATE drover.key_range SET position = position + 1 WHERE keyspace_id = keyspace AND position > old.position;
        INSERT INTO drover.key_range
        VALUES (keyspace, drover.renumber(keyspace, int4multirange(int4range(old.slot, old.slot + 1)), 1, '{}'), old.position + 1, bound);
        PERFORM drover.require_few_ranges(keyspace);
    END IF;
END $$;

CREATE FUNCTION drover.remove_bound(keyspace int, bound text) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    old drover.key_range := drover.range_of((drover.lock_mapping(keyspace)).id, bound);
    below int := drover.slot_below(keyspace, bound);
    retired int4multirange := int4multirange(int4range(old.slot, old.slot + 1));
BEGIN
    IF old.lowest = bound THEN
        PERFORM drover.renumber(keyspace, retired + int4multirange(int4range(below, below + 1)), 0, retired);
        DELETE FROM drover.key_range WHERE keyspace_id = keyspace AND slot = old.slot;
        UPDATE drover.key_range SET position = position - 1 WHERE keyspace_id = keyspace AND position > old.position;
    END IF;
END $$;

REVOKE EXECUTE ON FUNCTION drover.lock_mapping, drover.renumber, drover.give_slots, drover.isolate_key, drover.start_ranges,
    drover.add_bound, drover.remove_bound FROM PUBLIC;
